"""Fitting an estimator to Dask collections."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ensemblekit.cluster.installed import check_workers, with_names_resolved
from ensemblekit.cluster.job import Job, look_at
from ensemblekit.cluster.parallel import fit_parallel
from ensemblekit.cluster.stagewise import fit_stagewise
from ensemblekit.cluster.watching import current_client
from ensemblekit.contracts import DataError, RecipeError
from ensemblekit.data.lazy import is_dask
from ensemblekit.data.sources import read_table
from ensemblekit.estimators.base import BaseEnsemble, Fitted
from ensemblekit.estimators.common import Facts
from ensemblekit.estimators.inputs import Arguments, Given
from ensemblekit.estimators.options import seed_from, thread_count
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.estimators.reading_partitions import read_training, read_validation
from ensemblekit.orchestration import Parallel, Recipe, Stagewise
from ensemblekit.orchestration.run import Callback, Outcome, Rowset


def fit_on_cluster(
    estimator: BaseEnsemble, training: Arguments, validation: Arguments | None, callbacks: Sequence[Callback]
) -> Fitted:
    _check_arguments(estimator, training, validation)
    client, model = current_client(), _unfitted(estimator)
    check_workers(client)
    rows, reading = read_training(client, model, training, seed_from(estimator.random_state))
    held = validation and read_validation(client, model, validation, reading)
    facts = Facts(
        task=reading.context.task,
        n_rows=rows.n_rows,
        mean_weight=rows.weight / rows.n_rows,
        has_groups=training.side["groups"] is not None,
        has_validation=bool(held),
        n_columns=len(reading.schema.columns),
    )
    recipe = model._checked_recipe(facts)
    resolved, n_threads = with_names_resolved(recipe), model.n_jobs if (model.n_jobs or 0) > 0 else None
    judge = partial(_judge, model, resolved, reading.kind, rows.n_given)
    fitted, side_read = _fit_recipe(model, resolved, Job(rows, held, *look_at(rows), callbacks, n_threads, judge))
    described = {"recipe_": recipe, "schema_": reading.schema, "rows_seen_": (0, 0), **reading.kind.attributes}
    return Fitted(described | fitted, side_read)


def _check_arguments(estimator: BaseEnsemble, training: Arguments, validation: Arguments | None) -> None:
    for own in filter(None, (training, validation)):
        if not is_dask(own.X):
            raise DataError(f"X{own.suffix} must be a Dask collection if any argument is. Or compute them all.")
    if estimator.warm_start and estimator.__sklearn_is_fitted__():
        raise RecipeError("warm_start can't add members on Dask collections. Fit afresh, or compute the data.")


def _fit_recipe(model: BaseEnsemble, recipe: Recipe, job: Job) -> tuple[dict[str, Any], set[str]]:
    n_threads = thread_count(model.n_jobs)  # of the client, which learns the bins
    if isinstance(recipe, Stagewise):
        return fit_stagewise(recipe, job, n_threads)
    if isinstance(recipe, Parallel):
        if job.validation and "validation" in recipe.gives:
            raise RecipeError(
                "On Dask collections, X_val can't reach the members of a vote, a stack or a bag. "
                "Set early_stopping=False on them, or leave X_val out."
            )
        is_needed = bool(model.oob_score)
        return fit_parallel(recipe, job, n_threads, is_needed or model._wants_held_out(recipe), is_needed)
    raise RecipeError(f"Only Stagewise and Parallel recipes can be fitted to Dask collections, not {recipe!r}.")


def _unfitted(estimator: BaseEnsemble) -> BaseEnsemble:
    """A copy that is light enough to send along with each task."""
    model = copy(estimator)
    model._set_fitted({})
    model.callbacks, model.cv = None, list(model.cv) if isinstance(model.cv, Iterator) else model.cv
    return model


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
