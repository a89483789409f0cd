"""From an estimator to a whole ONNX model."""

import json
from importlib import import_module
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from ensemblekit.contracts import Array, NotTreesError
from ensemblekit.estimators.fitted import FittedEnsemble
from ensemblekit.export.formulas import outputs, top_class
from ensemblekit.export.graph import Graph
from ensemblekit.export.inputs import input_names, read_inputs
from ensemblekit.inspection.sums import refusing, require_one_column_per_split, trees_of

MAX_BYTES = 2**31  # of a protocol buffer
BYTES_PER_SPLIT = 32


def exported(model: Any) -> ModelProto:
    if not isinstance(model, FittedEnsemble):
        raise TypeError(f"to_onnx takes a fitted ensemblekit estimator, not {type(model).__name__}.")
    ensemble, schema = model._fitted().ensemble_, model.schema_
    with refusing("This model can't be exported to ONNX"):
        formula, graph = ensemble.formula(), Graph(input_names(schema))
        require_one_column_per_split(formula)
        trees = [part.tree for part in trees_of(formula)]
        if (size := sum(BYTES_PER_SPLIT * len(tree.shape.splits) + tree.values.nbytes for tree in trees)) > MAX_BYTES:
            raise NotTreesError(f"its trees would take about {size / 2**30:.1f} GiB, and an ONNX file holds 2")
        predictions = outputs(graph, read_inputs(graph, schema, trees), formula)
    metadata = {}
    if hasattr(model, "classes_"):
        labels = _plain_labels(model.classes_)
        label = graph.op("Gather", labels, top_class(graph, predictions))
        graph.output("label", label, helper.np_dtype_to_tensor_dtype(labels.dtype))
        graph.output("probabilities", predictions, TensorProto.DOUBLE, [len(labels)])
        metadata["classes"] = json.dumps(labels.tolist())
    elif len(ensemble.start) == 1:
        graph.output("prediction", graph.op("Squeeze", predictions, [1]), TensorProto.DOUBLE)
    else:
        graph.output("prediction", predictions, TensorProto.DOUBLE, [len(ensemble.start)])
    version = import_module("ensemblekit").__version__
    result = graph.finished(type(model).__name__, producer_name="ensemblekit", producer_version=version)
    helper.set_model_props(result, metadata)
    return result


def _plain_labels(classes: Array) -> Array:
    """Numbers and booleans as they are, and anything else as text."""
    labels = np.array(classes.tolist()) if classes.dtype == object else classes
    return labels if labels.ndim == 1 and labels.dtype.kind in "iufb" else np.array(list(map(str, classes)), object)
