"""Breiman's importance: how much worse each member does on the rows that it left out, once a column is shuffled."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import hstack, issparse

from ensemblekit.contracts import Array, Features, Floats, Ints, Member, NotTreesError, Sample, Workers, top_class
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.sums import trees_of, waves_of
from ensemblekit.kernels import read_only


def error_increases(
    judges: Sequence[tuple[Member, Array]], sample: Sample, rng: np.random.Generator, workers: Workers
) -> Floats:
    """(columns, members). `judges` has, for each member, a boolean for each row that may judge it."""
    features = sample.features

    def errors(seen: Features, some: Sequence[tuple[Member, Array]]) -> Floats:
        some[0][0].outputs(seen, sample.n_outputs)  # bins all rows once, for every subset to cut down
        return np.array(workers.map(lambda pair: _error(pair[0], seen, sample, np.flatnonzero(pair[1])), some))

    before = errors(features, judges)
    increases = np.zeros((features.n_columns, len(judges)))
    is_read = np.column_stack([_columns_read(member, features.n_columns) for member, _ in judges])
    for column in np.flatnonzero(is_read.any(axis=1)):
        readers = np.flatnonzero(is_read[column])
        shuffled = _shuffled(features, int(column), rng.permutation(len(features)))
        increases[column, readers] = errors(shuffled, [judges[index] for index in readers.tolist()]) - before[readers]
    return increases


def _error(member: Member, features: Features, sample: Sample, rows: Ints) -> float:
    """The share of wrong labels, or the mean squared error."""
    outputs = member.outputs(features.take(rows), sample.n_outputs)
    target = sample.target[rows]
    errors = top_class(outputs) != target if sample.n_classes else ((outputs.T - target.T) ** 2).mean(axis=0)
    return float(np.average(errors, weights=sample.row_weight[rows]))


def _columns_read(member: Member, n_columns: int) -> Array:
    with suppress(NotTreesError):
        is_read, formula = np.zeros(n_columns, bool), member.formula()
        for tree, _, _ in trees_of(formula):
            is_read[slice(None) if Nodes(tree).is_oblique else Nodes(tree).columns] = True
        for waves, _ in waves_of(formula):
            is_read[waves.axes.columns] = True
        return is_read
    return np.ones(n_columns, bool)


def _shuffled(features: Features, column: int, order: Ints) -> Features:
    values = features.values
    if issparse(values):
        values = hstack([values[:, :column], values[:, [column]][order], values[:, column + 1 :]], "csr")
    else:
        values = np.array(values)
        values[:, column] = values[order, column]
        values = read_only(values)
    source = partial(_shuffled_frame, features, column, order)
    return Features(
        values, features.n_levels, features.names, is_time=features.is_time, offset=features.offset, source=source
    )


def _shuffled_frame(features: Features, column: int, order: Ints, rows: Ints, columns: Ints | None) -> Any:
    """For members that read the user's table."""
    frame = features.take(rows).frame(columns)
    if frame is None or (columns is not None and column not in columns):
        return frame
    replacement = nw.from_native(features.take(order[rows]).frame(np.array([column])), eager_only=True)
    return nw.from_native(frame, eager_only=True).with_columns(replacement[:, 0]).to_native()
