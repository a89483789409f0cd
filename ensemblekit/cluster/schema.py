"""Agreeing on the columns and their levels over all partitions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemblekit.contracts import DataError
from ensemblekit.data.columns import Census


def merged_censuses(names: Sequence[Any], tables: Sequence[Sequence[Census]]) -> list[Census]:
    """Each column's census, from those of several partitions."""
    return [_merged(name, parts) for name, parts in zip(names, zip(*tables, strict=True), strict=True)]


def _merged(name: Any, parts: Sequence[Census]) -> Census:
    parts = [part for part in parts if part.kind != "empty"] or parts[:1]
    if len(kinds := sorted({part.kind for part in parts})) > 1:
        raise DataError(
            f"Column {name!r} holds {kinds[0]} in one partition and {kinds[1]} in another. Give it one type."
        )
    first = parts[0]
    if first.kind == "ordered categories" and any(part.levels != first.levels for part in parts):
        raise DataError(f"The ordered column {name!r} lists other categories in each partition. Give it one list.")
    counts: Counter[Any] = Counter()
    for part in parts:
        for level, count in zip(part.levels, part.counts.tolist(), strict=True):
            counts[level] += count
    return first._replace(levels=list(counts), counts=np.array(list(counts.values()), int))
