"""A fitted scikit-learn tree as one of ours, so that it can be explained and exported."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Floats, Ints
from ensemblekit.data.binning import Binning
from ensemblekit.trees.shape import Shape
from ensemblekit.trees.state import SET_BYTES
from ensemblekit.trees.tree import Tree


def is_plain_tree(estimator: Any) -> bool:
    """A subclass from elsewhere might predict otherwise."""
    return type(estimator).__module__.startswith("sklearn.tree.")


def as_tree(grown: Any, node_values: Floats, columns: Ints, n_columns: int) -> Tree:
    """`grown` is an estimator's `tree_`, which saw `columns` of `n_columns`."""
    inner = np.flatnonzero(grown.children_left >= 0)
    children = np.column_stack([grown.children_left, grown.children_right])[inner]
    leaves = children[grown.children_left[children] < 0] if len(inner) else np.zeros(1, np.intp)
    numbers = np.empty(grown.node_count, np.int32)
    numbers[inner], numbers[leaves] = np.arange(len(inner)), ~np.arange(len(leaves))

    used = columns[grown.feature[inner]]
    cuts, places = np.unique(np.column_stack([used, _edges(grown.threshold[inner])]), return_inverse=True, axis=0)
    starts = np.searchsorted(cuts[:, 0], np.arange(n_columns + 1))
    binning = Binning(np.ascontiguousarray(cuts[:, 1]), starts, np.diff(starts) + 2, np.zeros(n_columns, bool))
    last_left_code = places.ravel() - starts[used] + 1
    rules = 2 * last_left_code - (grown.missing_go_to_left[inner] == 0)

    weights = grown.weighted_n_node_samples
    impurities = weights * grown.impurity
    gains = impurities[inner] - impurities[children].sum(axis=1)
    shape = Shape(
        binning,
        np.column_stack([numbers[children], used, rules]).astype(np.int32),
        np.empty((0, SET_BYTES), np.uint8),
        np.empty((len(inner), 0)),
        None,
        float(gains.sum()),
        (gains / (gains.sum() or 1)).astype(np.float32),
        (weights[leaves] / weights[0]).astype(np.float32),
    )
    return Tree(shape, node_values[leaves])


def _edges(thresholds: Floats) -> Floats:
    """scikit-learn rounds a value to float32 first. These are the largest values that then pass its test."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    edges: Floats = np.where(halfway.astype(np.float32) <= thresholds, halfway, np.nextafter(halfway, -np.inf))
    return edges
