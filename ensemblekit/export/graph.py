"""Building an ONNX graph one operation at a time."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

ML = "ai.onnx.ml"
OPSETS = {"": 21, ML: 5}
IR_VERSION = 10
ROWS = "rows"


class Graph:
    """A value is the name of a node's output. Where one is expected, an array becomes a constant."""

    def __init__(self, reserved_names: Iterable[str]) -> None:
        self.inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = set(reserved_names)

    def input(self, name: str, kind: int, width: int, description: str) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, [ROWS, width], description))
        return name

    def output(self, name: str, value: str, kind: int, shape: Sequence[int] = ()) -> None:
        name = self._unused(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, [ROWS, *shape]))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, n_outputs: int, *inputs: Any, **attributes: Any) -> list[str]:
        """An operation with several outputs. An attribute that is an array becomes a tensor."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [self._unused(f"{kind}_{len(self._names)}") for _ in range(n_outputs)]
        settings = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        self._nodes.append(helper.make_node(kind, names, outputs, **settings))
        return outputs

    def finished(self, name: str, **facts: Any) -> ModelProto:
        graph = helper.make_graph(self._nodes, name, self.inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, **facts)

    def _constant(self, value: Any) -> str:
        name = self._unused(f"constant_{len(self._names)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _unused(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name
