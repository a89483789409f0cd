"""The partitions of Dask collections, cut alike so that each holds the same rows of all of them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np

from ensemblekit.contracts import Array, DataError
from ensemblekit.data.lazy import is_dask


def partitions_of(collection: Any, is_alone: bool = False) -> list[Any]:
    """A delayed value for each run of rows.

    Dask would optimise X and y each on its own. It might then join partitions of one, or shuffle their common source
    twice with two results, so only a collection that is read alone is optimised.
    """
    if not hasattr(collection, "ndim"):
        raise DataError(
            f"A Dask collection must be an array, a dataframe or a series, not {type(collection).__name__}."
        )
    if hasattr(collection, "chunks") and collection.ndim > 1:
        collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    partitions = collection.to_delayed(optimize_graph=is_alone)
    return partitions if isinstance(partitions, list) else list(partitions.ravel())


def known_lengths(collection: Any) -> list[int] | None:
    chunks: Any = collection.chunks[0] if hasattr(type(collection), "chunks") else (np.nan,)
    return None if np.isnan(chunks).any() else list(chunks)


def empty_like(X: Any) -> Any:
    """A table with the same columns and no rows."""
    return np.empty((0, *X.shape[1:]), X.dtype) if hasattr(type(X), "chunks") else X._meta


def aligned(X: Any, others: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """For each partition of X, it and the same rows of the others, which may be collections, arrays or scalars."""
    partitions, columns = partitions_of(X), {}
    lengths = known_lengths(X)
    for name, values in others.items():
        if values is None or np.isscalar(values):
            columns[name] = [values] * len(partitions)
            continue
        own = partitions_of(values) if is_dask(values) else [np.asanyarray(values)]
        own_lengths = known_lengths(values) if is_dask(values) else [len(own[0])]
        is_unknown = lengths is None or own_lengths is None
        if is_dask(values) and len(own) == len(partitions) and (is_unknown or lengths == own_lengths):
            columns[name] = own
            continue
        lengths, own_lengths = lengths or _measured(partitions), own_lengths or _measured(own)
        if sum(lengths) != sum(own_lengths):
            raise DataError(
                f"X has {sum(lengths)} rows, but {name} has {sum(own_lengths)}: inconsistent numbers of samples."
            )
        columns[name] = _recut(own, own_lengths, lengths)
    return [
        (partition, {name: own[index] for name, own in columns.items()}) for index, partition in enumerate(partitions)
    ]


def _measured(partitions: list[Any]) -> list[int]:
    return list(dask.compute(*map(dask.delayed(len), partitions)))


def _recut(partitions: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    spans, cuts = list(pairwise(accumulate(lengths, initial=0))), []
    for start, stop in pairwise(accumulate(wanted, initial=0)):
        runs = [
            (dask.delayed(_rows) if is_dask(partition) else _rows)(partition, max(start - first, 0), stop - first)
            for partition, (first, last) in zip(partitions, spans, strict=True)
            if first < stop and start < last
        ]
        cuts.append(dask.delayed(_joined)(runs))
    return cuts


def _rows(values: Any, start: int, stop: int) -> Any:
    return np.asanyarray(values)[start:stop]


def _joined(parts: Sequence[Array]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts or [np.empty(0)])
