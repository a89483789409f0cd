"""A slow, plain tree on raw values: the oracle for the engine."""

from itertools import combinations

import numpy as np


def score(response, weight, rows, l2=0.0):
    return np.sum((weight[rows] @ response[rows]) ** 2) / (weight[rows].sum() + l2)


def divisions(values, is_categorical):
    """Every way to send some rows left: any subset of the levels, or a threshold with the missing on either side."""
    missing = np.isnan(values)
    if is_categorical:
        levels = np.where(missing, -1, values)
        distinct = np.unique(levels)
        return [np.isin(levels, subset) for size in range(1, len(distinct)) for subset in combinations(distinct, size)]
    below = [values <= threshold for threshold in np.unique(values[~missing])]
    return below + [left | missing for left in below]


def best_split(X, is_categorical, response, weight, rows, min_leaf, l2):
    best = -np.inf, None, None
    for column in range(X.shape[1]):
        for goes_left in divisions(X[rows, column], is_categorical[column]):
            left, right = rows[goes_left], rows[~goes_left]
            if min(len(left), len(right)) >= min_leaf:
                gain = (
                    score(response, weight, left, l2)
                    + score(response, weight, right, l2)
                    - score(response, weight, rows, l2)
                )
                best = max(best, (gain, left, right), key=lambda split: split[0])
    return best


def fitted_values(X, is_categorical, response, weight, max_leaves, min_leaf=1, l2=0.0):
    """Each training row's leaf mean, in a tree grown best-first."""

    def leaf(rows):
        return rows, best_split(X, is_categorical, response, weight, rows, min_leaf, l2)

    leaves = [leaf(np.arange(len(X)))]
    while len(leaves) < max_leaves:
        index = int(np.argmax([split[0] for _, split in leaves]))
        gain, left, right = leaves[index][1]
        if gain < 0:
            break
        leaves[index : index + 1] = leaf(left), leaf(right)
    values = np.empty_like(response)
    for rows, _ in leaves:
        values[rows] = np.average(response[rows], axis=0, weights=weight[rows])
    return values
