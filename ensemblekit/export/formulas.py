"""A member's formula as operations. Links are separate nodes, as onnxruntime's `post_transform` is unreliable."""

from functools import reduce

import numpy as np
from attrs import evolve
from onnx import TensorProto

from ensemblekit.contracts import Formula, Link, NotTreesError
from ensemblekit.contracts.link import LEAST_POSITIVE
from ensemblekit.export.forests import tree_sums
from ensemblekit.export.graph import Graph
from ensemblekit.export.inputs import Matrix
from ensemblekit.export.waves import wave_sum
from ensemblekit.inspection.sums import multiplied_out, why_not_added


def outputs(graph: Graph, matrix: Matrix, formula: Formula) -> str:
    """(rows, outputs)."""
    if formula.combined_by:
        raise NotTreesError(why_not_added(formula))
    linked = _linked(graph, _scores(graph, matrix, formula), formula.link, len(formula.constant))
    return linked if formula.codes is None else graph.op("Gather", formula.codes, top_class(graph, linked))


def top_class(graph: Graph, shares: str) -> str:
    """As `contracts.top_class`, so that the order in which a runtime adds the trees can't break a tie."""
    best = graph.op("ReduceMax", shares, [1])
    least = graph.op("Sub", best, graph.op("Mul", graph.op("Abs", best), 1e-10))
    return _first_true(graph, graph.op("GreaterOrEqual", shares, least), keepdims=0)


def _scores(graph: Graph, matrix: Matrix, formula: Formula) -> str:
    n_scores = len(formula.constant)
    is_quantile = formula.quantile is not None
    total = multiplied_out(evolve(formula, terms=()) if is_quantile else formula).without_lone_leaves()
    parts = [_quantile(graph, matrix, formula)] if is_quantile else []
    parts += tree_sums(graph, matrix, total.trees, n_scores)
    parts += [wave_sum(graph, matrix, waves) for waves in total.waves]
    for inner, weight, output in total.rest:
        factors = weight if output is None else weight * np.eye(n_scores)[output]
        parts.append(graph.op("Mul", outputs(graph, matrix, inner), factors))
    if total.offsets and matrix.offset:
        parts.append(graph.op("Mul", matrix.offset, total.offsets))
    if not parts:
        shape = graph.op("Concat", graph.op("Shape", graph.inputs[0].name, end=1), [n_scores], axis=0)
        return graph.op("Expand", total.constant, shape)
    return graph.op("Add", reduce(lambda left, right: graph.op("Add", left, right), parts), total.constant)


def _quantile(graph: Graph, matrix: Matrix, formula: Formula) -> str:
    assert formula.quantile is not None
    members = [graph.op("Unsqueeze", outputs(graph, matrix, term.formula), [2]) for term in formula.terms]
    weights = np.array([term.weight for term in formula.terms])
    ascending, order = graph.ops("TopK", 2, graph.op("Concat", *members, axis=2), [len(members)], largest=0)
    at_or_below = graph.op("CumSum", graph.op("Gather", weights, order), 2)
    is_enough = graph.op("GreaterOrEqual", at_or_below, weights.sum() * (formula.quantile - 1e-12))
    chosen = graph.op("GatherElements", ascending, _first_true(graph, is_enough, keepdims=1), axis=2)
    return graph.op("Squeeze", chosen, [2])


def _first_true(graph: Graph, flags: str, keepdims: int) -> str:
    return graph.op("ArgMax", graph.op("Cast", flags, to=TensorProto.INT32), axis=-1, keepdims=keepdims)


def _linked(graph: Graph, scores: str, link: Link, n_scores: int) -> str:
    scores = scores if link.scale == 1 else graph.op("Mul", scores, float(link.scale))
    match link.function:
        case "exp":
            raised = graph.op("Exp", graph.op("Min", scores, 700.0))
            is_raised = np.isin(np.arange(n_scores), np.arange(n_scores)[list(link.columns or ())])
            return raised if link.columns is None else graph.op("Where", is_raised, raised, scores)
        case "log":
            return graph.op("Log", graph.op("Max", scores, LEAST_POSITIVE))
        case "softmax":
            return graph.op("Softmax", scores if n_scores > 1 else graph.op("Mul", scores, [0.0, 1.0]), axis=1)
        case "share":
            shares = graph.op("Max", scores, 0.0)
            is_blank = graph.op("Equal", graph.op("ReduceSum", shares, [1]), 0.0)
            shares = graph.op("Add", shares, graph.op("Cast", is_blank, to=TensorProto.DOUBLE))
            return graph.op("Div", shares, graph.op("ReduceSum", shares, [1]))
        case "sort":
            return graph.ops("TopK", 2, scores, [n_scores], largest=0)[0]
    return scores
