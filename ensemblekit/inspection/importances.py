"""How much of the trees' gain each column brings."""

import numpy as np

from ensemblekit.contracts import Floats, Formula
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.sums import trees_of, waves_of


def gain_importances(formula: Formula, n_columns: int, are_whole_models: bool) -> Floats:
    """Shares of the gain, with each tree counted by its weight.

    Members that each model the whole target count by weight alone. Those that fit what the earlier ones left count
    by their gain too, so that late ones, which fit mostly noise, count for little.
    """
    total = np.zeros(n_columns)
    for term in formula.terms:
        gains = np.zeros(n_columns)
        for tree, weight, _ in trees_of(term.formula):
            gains += abs(weight) * _gain_by_column(Nodes(tree), n_columns)
        for waves, weight in waves_of(term.formula):
            gains += abs(weight) * waves.gains
        total += abs(term.weight) * (_as_shares(gains) if are_whole_models else gains)
    return _as_shares(total)


def _gain_by_column(nodes: Nodes, n_columns: int) -> Floats:
    columns, gains = nodes.columns, np.maximum(nodes.gains, 0)
    if nodes.is_oblique:  # a split's columns share its gain by the size of their coefficients
        planes = nodes.tree.shape.planes
        sizes = np.abs(planes[:, 2::2])
        columns = planes[:, 1::2].astype(np.intp)
        gains = gains[:, None] * sizes / sizes.sum(axis=1, keepdims=True)
    return np.bincount(columns.ravel(), gains.ravel(), n_columns).astype(float)


def _as_shares(gains: Floats) -> Floats:
    shares: Floats = gains / (gains.sum() or 1.0)
    return shares
