"""Normalised discounted cumulative gain."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from ensemblekit.contracts import Array, DataError, Floats, Ints, Partition

MAX_RELEVANCE = 31


def ndcg(relevance: ArrayLike, scores: ArrayLike, groups: ArrayLike, k: int = 10) -> float:
    """The mean over queries of NDCG at `k`, with gains of 2 ** relevance - 1.

    Tied scores share their places. A query with no relevant row counts as 1, as in LightGBM.
    """
    relevance = np.asarray(relevance, float)
    scores = np.asarray(scores, float)
    groups = np.asarray(groups)
    if relevance.ndim != 1 or not len(relevance) or not relevance.shape == scores.shape == groups.shape:
        shapes = f"{relevance.shape}, {scores.shape} and {groups.shape}"
        raise DataError(f"relevance, scores and groups must each have one value per row, not shapes {shapes}.")
    if not np.isfinite(scores).all():
        raise DataError(f"scores is NaN or infinite in row {np.argmin(np.isfinite(scores))}.")
    if not isinstance(k, Integral) or k < 1:
        raise ValueError(f"k must be an integer of at least 1, not {k!r}.")
    return float(ndcg_by_query(gains_of(relevance), scores, Partition.of(groups), int(k)).mean())


def gains_of(relevance: Array) -> Floats:
    is_valid = (relevance >= 0) & (relevance <= MAX_RELEVANCE)
    if not is_valid.all():
        raise DataError(
            f"Relevance must be from 0 to {MAX_RELEVANCE}, since its gain is 2 ** relevance - 1, but one row has "
            f"{relevance[~is_valid][0]:g}. Turn amounts such as clicks or prices into a few grades."
        )
    gains: Floats = np.exp2(relevance) - 1
    return gains


def ndcg_by_query(gains: Floats, scores: Floats, queries: Partition, k: int) -> Floats:
    ideal = _dcg(gains, gains, queries, k)
    return np.divide(_dcg(gains, scores, queries, k), ideal, out=np.ones(queries.size), where=ideal > 0)


def discounts(places: Ints) -> Floats:
    """What a gain is worth at each place, counted from 0."""
    scaled: Floats = 1 / np.log2(places + 2.0)
    return scaled


def places_within(sorted_ids: Ints) -> Ints:
    """Each row's place among the rows with its id."""
    sizes = np.bincount(sorted_ids)
    return np.arange(len(sorted_ids)) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _dcg(gains: Floats, scores: Floats, queries: Partition, k: int) -> Array:
    order = np.lexsort((-scores, queries.ids))
    ids = queries.ids[order]
    places = places_within(ids)
    # Otherwise a constant model would score perfectly on a file that is sorted by relevance.
    ties = np.cumsum((places == 0) | (np.diff(scores[order], prepend=0) != 0)) - 1
    shared = np.bincount(ties, discounts(places) * (places < k)) / np.bincount(ties)
    return np.bincount(ids, gains[order] * shared[ties], queries.size)
