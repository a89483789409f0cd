"""A fitted model as an ONNX graph, for serving without Python."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any) -> "ModelProto":  # noqa: UP037  (unquoted, it would break `inspect.signature`)
    """The model as an ONNX graph that predicts as it does. It needs the extra `onnx`.

    A model fitted on an array has one float64 input, `X`. One fitted on a table has an input of shape (rows, 1) for
    each column, under its name. It is text, with `""` for missing; or float64, with NaN for missing and times in
    microseconds. A classifier's outputs are `label` and `probabilities`, and a regressor's is `prediction`.

    Raises:
        RecipeError: If the model can't be exported exactly. The message says why.

    >>> from ensemblekit import RandomForestClassifier
    >>> forest = RandomForestClassifier(5).fit({"age": [1, 2, 8, 9], "sky": ["grey"] * 4}, [0, 0, 1, 1])
    >>> graph = to_onnx(forest).graph
    >>> [port.name for port in graph.input], [port.name for port in graph.output]
    (['age', 'sky'], ['label', 'probabilities'])
    """
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise ImportError("to_onnx needs onnx. Install ensemblekit with the extra `onnx`.") from error
    from ensemblekit.export.model import exported

    return exported(model)
