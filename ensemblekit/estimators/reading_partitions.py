"""Reading Dask collections. Each partition is read as any table is, once all agree on its meaning."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from ensemblekit.cluster.partitions import aligned, empty_like, partitions_of
from ensemblekit.cluster.schema import merged_censuses
from ensemblekit.cluster.spread import Count, Inputs, Spread, submit_each
from ensemblekit.cluster.watching import MOST_AT_ONCE, stream
from ensemblekit.contracts import Context, DataError
from ensemblekit.data.columns import Census, Column
from ensemblekit.data.lazy import is_dask
from ensemblekit.data.schema import MAX_ROWS, Schema, take_census
from ensemblekit.data.sources import read_table
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.inputs import Arguments, Given
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.orchestration.run import Rowset


class Reading(NamedTuple):
    """What all partitions of the training rows have agreed on."""

    kind: TargetKind
    schema: Schema
    context: Context


def read_training(client: Any, model: BaseEnsemble, arguments: Arguments, seed: int) -> tuple[Spread, Reading]:
    partitions, source = _partitions(arguments), read_table(empty_like(arguments.X))
    reader = _Reader(model, "", _target_kind(client, model, arguments, partitions))
    names = [source.name(index) for index in range(source.n_columns)]
    counts, censuses = _survey(client, reader, partitions, names)
    schema = Schema.of(list(map(Column.of, names, censuses, strict=True)), source, model.offset)
    reading = Reading(reader.kind, schema, model._context(reader.kind, schema, seed))
    return Spread(client, partitions, counts, partial(reader.rowset, reading)), reading


def read_validation(client: Any, model: BaseEnsemble, arguments: Arguments, reading: Reading) -> Spread:
    partitions, reader = _partitions(arguments), _Reader(model, arguments.suffix, reading.kind)
    return Spread(client, partitions, _survey(client, reader, partitions, [])[0], partial(reader.rowset, reading))


def _partitions(arguments: Arguments) -> list[Inputs]:
    return aligned(arguments.X, {"y": arguments.y, "sample_weight": arguments.weight, **arguments.side})


def _each(client: Any, partitions: list[Inputs], work: Any) -> Iterator[Any]:
    return stream(client, submit_each(client, dict(enumerate(partitions)), work))


def _given(X: Any, others: dict[str, Any], suffix: str) -> Given | None:
    """None if the partition has no row with weight."""
    side = dict(others)
    y, weight = side.pop("y"), side.pop("sample_weight")
    if issparse(X):
        raise DataError("It is sparse, and a fit on a cluster takes dense partitions.")
    is_empty = not len(X) and (y is None or not len(y))
    if is_empty or (weight is not None and np.size(weight) and np.all(np.asarray(weight) == 0)):
        return None
    return Arguments(X, y, weight, side, suffix).read()


def _target_kind(client: Any, model: BaseEnsemble, training: Arguments, partitions: list[Inputs]) -> TargetKind:
    if is_dask(training.y) and training.weight is None:  # Dask may then read that column alone
        partitions = [(None, {"y": y, "sample_weight": None}) for y in partitions_of(training.y, is_alone=True)]
    tallies = [tally for tally in _each(client, partitions, partial(_tally, model)) if tally is not None]
    if not tallies:
        raise DataError("X has no rows, or every sample_weight is zero.")
    return model._target_kind(tallies)


def _tally(model: BaseEnsemble, _: int, X: Any, others: dict[str, Any]) -> Any:
    given = _given(np.empty((len(others["y"]), 0)) if X is None else X, others, "")
    return given and model._tally_target(given)


def _survey(
    client: Any, reader: _Reader, partitions: list[Inputs], names: list[Any]
) -> tuple[list[Count], list[Census]]:
    """Each partition's count, and each column's census. Those are merged as they come, since each lists the levels."""
    counts: list[Count] = []
    censuses: list[Census] = []
    surveys = _each(client, partitions, reader.survey)
    while some := list(islice(surveys, MOST_AT_ONCE)):
        counts += [count for count, _ in some]
        tables = [own for own in (censuses, *(own for _, own in some)) if own]
        censuses = merged_censuses(names, tables) if tables else []
    if not any(count.n_rows for count in counts) or sum(count.n_given for count in counts) > MAX_ROWS:
        raise DataError(f"X{reader.suffix} must have from 1 to {MAX_ROWS:,} rows with weight.")
    return counts, censuses


class _Reader(NamedTuple):
    """Reads one partition of the training or validation rows."""

    model: BaseEnsemble
    suffix: str
    kind: TargetKind

    def survey(self, _: int, X: Any, others: dict[str, Any]) -> tuple[Count, list[Census]]:
        if (target := self._target(X, others)) is None:
            return Count(len(X), 0, 0.0, False), []
        given = target.given
        weight = given.kept_weight
        census = [] if self.suffix else take_census(given.source, self.model.categorical_features, given.rows)
        return Count(len(X), len(weight), float(weight.sum()), bool(np.any(weight != 1))), census

    def rowset(self, reading: Reading, X: Any, others: dict[str, Any]) -> Rowset:
        target = self._target(X, others)
        if target is None:
            raise DataError("It has lost its rows since Dask first computed it. Call persist() on the data first.")
        return self.model._rowset(target, reading.schema, reading.context)

    def _target(self, X: Any, others: dict[str, Any]) -> Target | None:
        given = _given(X, others, self.suffix)
        target = given and self.model._read_target(given, self.kind)
        return target if target and len(target.values) else None
