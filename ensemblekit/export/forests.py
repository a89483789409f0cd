"""A weighted sum of trees as `TreeEnsemble` operations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from ensemblekit.contracts import Array, Floats, Ints
from ensemblekit.data.coding import MISSING
from ensemblekit.export.graph import ML, Graph
from ensemblekit.export.inputs import Matrix
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.sums import WeightedTree
from ensemblekit.trees import Tree

BRANCH_LEQ, BRANCH_MEMBER = 0, 6


def tree_sums(graph: Graph, matrix: Matrix, parts: Sequence[WeightedTree], n_scores: int) -> Iterator[str]:
    """Values of shape (rows, scores) that add up to the trees' sum. Every tree has at least one split.

    An ONNX leaf adds to one score. Trees whose leaves add to several give their leaf's number, to look up.
    """
    is_narrow = [np.count_nonzero(part.tree.values, axis=1).max() <= 1 for part in parts]
    if narrow := [part for part, keep in zip(parts, is_narrow, strict=True) if keep]:
        targets = np.concatenate([np.abs(tree.values).argmax(axis=1) + (output or 0) for tree, _, output in narrow])
        amounts = np.concatenate([weight * tree.values.sum(axis=1) for tree, weight, _ in narrow])
        yield _tree_ensemble(graph, matrix, [part.tree for part in narrow], targets, amounts, n_scores)
    if wide := [part for part, skip in zip(parts, is_narrow, strict=True) if not skip]:
        trees = [part.tree for part in wide]
        table, rows = np.unique(np.concatenate([weight * tree.values for tree, weight, _ in wide]), False, True, axis=0)
        targets = np.repeat(np.arange(len(trees)), [len(tree.values) for tree in trees])
        leaves = _tree_ensemble(graph, matrix, trees, targets, rows.ravel().astype(float), len(trees))
        outputs = graph.op("Gather", table, graph.op("Cast", leaves, to=TensorProto.INT64))
        yield graph.op("ReduceSum", outputs, [1], keepdims=0)


def _tree_ensemble(
    graph: Graph, matrix: Matrix, trees: Sequence[Tree], targets: Ints, amounts: Floats, n_targets: int
) -> str:
    """`targets` and `amounts` have an entry for each row of each tree's values."""
    splits = [_splits(Nodes(tree), matrix) for tree in trees]
    joined = {name: np.concatenate([own[name] for own in splits]) for name in splits[0]}
    sizes = np.array([(len(tree.shape.splits), len(tree.values)) for tree in trees])
    starts = np.cumsum(sizes, axis=0) - sizes
    first_split, first_leaf = np.repeat(starts, sizes[:, 0], axis=0).T
    attributes: dict[str, Any] = {"membership_values": joined["members"]} if len(joined["members"]) else {}
    for branch in ("true", "false"):
        child = joined[branch]
        attributes[f"nodes_{branch}leafs"] = (child < 0).astype(int).tolist()
        attributes[f"nodes_{branch}nodeids"] = np.where(child < 0, first_leaf + ~child, first_split + child).tolist()
    return graph.op(
        "TreeEnsemble",
        matrix.value,
        domain=ML,
        n_targets=n_targets,
        tree_roots=starts[:, 0].tolist(),
        nodes_featureids=joined["position"].tolist(),
        nodes_modes=joined["mode"].astype(np.uint8),
        nodes_splits=joined["threshold"],
        nodes_missing_value_tracks_true=joined["missing_is_true"].astype(int).tolist(),
        leaf_targetids=targets.tolist(),
        leaf_weights=amounts,
        **attributes,
    )


def _splits(nodes: Nodes, matrix: Matrix) -> dict[str, Array]:
    is_set, is_bare = nodes.is_categorical, nodes.takes_no_value_left
    left, right = nodes.tree.shape.splits[:, :2].T
    is_right_true = is_bare | (is_set & nodes.missing_goes_left)
    return {
        "true": np.where(is_right_true, right, left),
        "false": np.where(is_right_true, left, right),
        # onnxruntime merges a set with its child's on the same position if their subtrees look alike, even where the
        # leaves add to different scores. So parent and child read different copies of the column.
        "position": matrix.positions[nodes.columns] + (is_set & (nodes.depths[: nodes.n_splits] % 2 == 1)),
        "mode": np.where(is_set, BRANCH_MEMBER, BRANCH_LEQ),
        "threshold": np.where(is_set, 0, np.where(is_bare, np.inf, nodes.thresholds)),
        "missing_is_true": nodes.missing_goes_left & ~is_set & ~is_bare,
        "members": _members(nodes, matrix.examples),
    }


def _members(nodes: Nodes, examples: dict[int, Ints]) -> Floats:
    """For each set in turn, the groups on the side that missing values don't take, and then NaN."""
    splits = np.flatnonzero(nodes.is_categorical)
    columns, places = np.unique(nodes.columns[splits], return_inverse=True)
    width = max((len(examples[column]) for column in columns), default=0)
    codes = np.full((len(columns), width), MISSING, np.uint8)
    for own, column in zip(codes, columns.tolist(), strict=True):
        own[: len(examples[column])] = nodes.level_codes(column)[examples[column]]
    is_listed = nodes.codes_go_left(splits, codes[places]) != nodes.missing_goes_left[splits, None]
    is_empty = ~is_listed.any(axis=1)  # ONNX has no empty set, so it lists a group that doesn't exist
    entries = np.column_stack([is_listed, is_empty, np.ones(len(splits), bool)]).nonzero()[1]
    members: Floats = np.append(np.arange(1, width + 2), np.nan)[entries]
    return members
