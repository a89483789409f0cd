"""Fitting an estimator to Dask collections. Each partition is read as any table is, once all agree on its meaning."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from ensemblekit.cluster.checks import check_workers, with_names_resolved
from ensemblekit.cluster.job import Job
from ensemblekit.cluster.parallel import fit_parallel
from ensemblekit.cluster.partitions import aligned, empty_like, pieces_of
from ensemblekit.cluster.schema import merged_census
from ensemblekit.cluster.spread import Count, Partition, Spread, submit_each
from ensemblekit.cluster.stagewise import fit_stagewise
from ensemblekit.cluster.watching import current_client, results
from ensemblekit.contracts import Context, DataError, RecipeError
from ensemblekit.data.columns import Census, Column
from ensemblekit.data.lazy import is_dask
from ensemblekit.data.schema import MAX_ROWS, Schema, take_census
from ensemblekit.data.sources import read_table
from ensemblekit.estimators.base import BaseEnsemble, Fitted
from ensemblekit.estimators.common import Facts
from ensemblekit.estimators.inputs import Arguments, Given
from ensemblekit.estimators.options import seed_from, thread_count
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.orchestration import Parallel, Recipe, Stagewise
from ensemblekit.orchestration.run import Callback, Outcome, Rowset


def fit_on_cluster(
    estimator: BaseEnsemble, training: Arguments, validation: Arguments | None, callbacks: Sequence[Callback]
) -> Fitted:
    for own in filter(None, (training, validation)):
        if not is_dask(own.X):
            raise DataError(f"X{own.suffix} must be a Dask collection if any argument is. Or compute them all.")
    if estimator.warm_start and estimator.__sklearn_is_fitted__():
        raise RecipeError("warm_start can't add members on Dask collections. Fit afresh, or compute the data.")
    client, model = current_client(), _unfitted(estimator)
    check_workers(client)
    partitions = _partitions(training)
    reader = _Reader(model, "", _target_kind(client, model, training, partitions))
    counts, censuses = reader.survey(client, partitions)
    schema = _schema(model, training.X, [census for census in censuses if census])
    context = model._context(reader.kind, schema, seed_from(estimator.random_state))
    rows, held = Spread(client, partitions, counts, partial(reader.rowset, schema, context)), None
    if validation:
        partitions, reader = _partitions(validation), reader._replace(suffix=validation.suffix)
        held = Spread(client, partitions, reader.survey(client, partitions)[0], partial(reader.rowset, schema, context))
    has_groups = training.side["groups"] is not None
    facts = Facts(context.task, rows.n_rows, rows.weight / rows.n_rows, has_groups, bool(held), len(schema.columns))
    recipe = model._checked_recipe(facts)
    whole, n_threads = with_names_resolved(recipe), thread_count(model.n_jobs)
    judge = partial(_judge, model, whole, reader.kind, rows.n_given)
    job = Job.of(rows, held, callbacks, model.n_jobs if (model.n_jobs or 0) > 0 else None, judge)
    if isinstance(whole, Stagewise):
        attributes, read = fit_stagewise(whole, job, n_threads)
    elif isinstance(whole, Parallel):
        is_needed = bool(model.oob_score)
        attributes, read = fit_parallel(whole, job, n_threads, is_needed or model._wants_held_out(recipe), is_needed)
    else:
        raise RecipeError(f"Only Stagewise and Parallel recipes can be fitted to Dask collections, not {recipe!r}.")
    return Fitted(
        {"recipe_": recipe, "schema_": schema, "rows_seen_": (0, 0), **reader.kind.attributes, **attributes}, read
    )


def _unfitted(estimator: BaseEnsemble) -> BaseEnsemble:
    """A copy that is light enough to send along with each task."""
    model = copy(estimator)
    model._set_fitted({})
    model.callbacks, model.cv = None, list(model.cv) if isinstance(model.cv, Iterator) else model.cv
    return model


def _partitions(arguments: Arguments) -> list[Partition]:
    return aligned(arguments.X, {"y": arguments.y, "sample_weight": arguments.weight, **arguments.side})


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


def _target_kind(client: Any, model: BaseEnsemble, training: Arguments, partitions: list[Partition]) -> TargetKind:
    if is_dask(training.y) and training.weight is None:  # Dask may then read that column alone
        partitions = [(None, {"y": y, "sample_weight": None}) for y in pieces_of(training.y, is_alone=True)]
    tallies = results(client, submit_each(client, dict(enumerate(partitions)), partial(_tally, model)))
    if not (tallies := [tally for tally in tallies if tally is not None]):
        raise DataError("X has no rows, or every sample_weight is zero.")
    return model._target_kind(tallies)


def _tally(model: BaseEnsemble, _: int, X: Any, others: dict[str, Any]) -> Any:
    given = _given(np.empty((len(others["y"]), 0)) if X is None else X, others, "")
    return given and model._tally_target(given)


class _Reader(NamedTuple):
    """Reads one partition of the training or validation rows."""

    model: BaseEnsemble
    suffix: str
    kind: TargetKind

    def survey(self, client: Any, partitions: list[Partition]) -> tuple[list[Count], list[list[Census] | None]]:
        counts, censuses = zip(
            *results(client, submit_each(client, dict(enumerate(partitions)), self._survey)), strict=True
        )
        if not 0 < sum(count.n_rows for count in counts) <= sum(count.n_given for count in counts) <= MAX_ROWS:
            raise DataError(f"X{self.suffix} must have from 1 to {MAX_ROWS:,} rows with weight.")
        return list(counts), list(censuses)

    def rowset(self, schema: Schema, context: Context, X: Any, others: dict[str, Any]) -> Rowset:
        target = self._target(X, others)
        if target is None:
            raise DataError("It has lost its rows since Dask first computed it. Call persist() on the data first.")
        return self.model._rowset(target, schema, context)

    def _target(self, X: Any, others: dict[str, Any]) -> Target | None:
        given = _given(X, others, self.suffix)
        target = given and self.model._read_target(given, self.kind)
        return target if target and len(target.values) else None

    def _survey(self, _: int, X: Any, others: dict[str, Any]) -> tuple[Count, list[Census] | None]:
        if (target := self._target(X, others)) is None:
            return Count(len(X), 0, 0.0, False), None
        given = target.given
        weight = np.ones(len(X)) if given.weight is None else given.kept(given.weight)
        census = None if self.suffix else take_census(given.source, self.model.categorical_features, given.rows)
        return Count(len(X), len(weight), float(weight.sum()), bool(np.any(weight != 1))), census


def _schema(model: BaseEnsemble, X: Any, censuses: list[list[Census]]) -> Schema:
    source = read_table(empty_like(X))
    columns = [
        Column.of(source.name(index), merged_census(source.name(index), parts))
        for index, parts in enumerate(zip(*censuses, strict=True))
    ]
    return Schema.of(columns, source, model.offset)


def _judge(
    model: BaseEnsemble,
    recipe: Recipe,
    kind: TargetKind,
    n_given: int,
    outcome: Outcome,
    data: Rowset | None,
    validation: Rowset | None,
) -> dict[str, Any]:
    weight, values = None, np.empty(0)
    if data:
        weight, values = np.zeros(n_given), data.sample.target
        weight[data.sample.features.row_numbers] = data.sample.row_weight
    given = Given(read_table(np.empty((n_given, 0))), None, weight, {}, "")
    return model._conclude(recipe, outcome, validation, Target(values, given, *kind))
