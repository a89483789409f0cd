"""Sine waves as operations."""

import numpy as np
from onnx import TensorProto

from ensemblekit.contracts import Floats, Ints
from ensemblekit.export.graph import Graph
from ensemblekit.export.inputs import Matrix
from ensemblekit.learners.smooth import Waves


def wave_sum(graph: Graph, matrix: Matrix, waves: Waves) -> str:
    """(rows, outputs), as `Waves.predict`. The waves have no constant."""
    axes, parts = waves.axes, []
    if len(axes.ordered):
        parts.append(_positions(graph, _gathered(graph, matrix, axes.ordered), axes.scales))
    if len(axes.flagged):
        parts.append(_flags(graph, _gathered(graph, matrix, axes.flagged), axes.levels))
    angles = graph.op("Add", graph.op("MatMul", graph.op("Concat", *parts, axis=1), waves.frequencies), waves.phases)
    return graph.op("MatMul", graph.op("Sin", angles), waves.amplitudes)


def _gathered(graph: Graph, matrix: Matrix, columns: Ints) -> str:
    return graph.op("Concat", *map(matrix.numbers, columns.tolist()), axis=1)


def _positions(graph: Graph, values: str, scales: Floats) -> str:
    low, high, middle, spread = scales
    known = graph.op("Where", graph.op("IsNaN", values), middle, values)
    clipped = graph.op("Min", graph.op("Max", known, low), high)
    scaled = graph.op("Div", graph.op("Sub", clipped, middle), spread)
    # onnxruntime has Asinh only in single precision.
    root = graph.op("Sqrt", graph.op("Add", graph.op("Mul", scaled, scaled), 1.0))
    return graph.op("Mul", graph.op("Sign", scaled), graph.op("Log", graph.op("Add", graph.op("Abs", scaled), root)))


def _flags(graph: Graph, values: str, levels: Floats) -> str:
    is_missing = graph.op("And", graph.op("IsNaN", values), np.isnan(levels))
    return graph.op("Cast", graph.op("Or", is_missing, graph.op("Equal", values, levels)), to=TensorProto.DOUBLE)
