"""What every estimator shares: fitting a recipe."""

from typing import Any, NamedTuple, Self

from ensemblekit import registry
from ensemblekit.contracts import DataError, RecipeError, Workers
from ensemblekit.contracts.warning import warn
from ensemblekit.data.lazy import is_dask, refuse_dask
from ensemblekit.estimators.common import Facts
from ensemblekit.estimators.inputs import Arguments, split_side
from ensemblekit.estimators.inspecting import InspectedEnsemble
from ensemblekit.estimators.options import check_options, seed_from, thread_count
from ensemblekit.estimators.progress import progress_bar
from ensemblekit.estimators.reading import Target
from ensemblekit.estimators.warm_start import check_warm_start, fingerprint
from ensemblekit.orchestration import Parallel, Recipe, Run
from ensemblekit.orchestration.run import Callback, Outcome, Rowset


class Fitted(NamedTuple):
    attributes: dict[str, Any]
    side_read: set[str]


class BaseEnsemble(InspectedEnsemble):
    """Fits the recipe that `build_recipe` returns."""

    oob_score: Any = False  # for the estimators that don't take it

    def build_recipe(self, facts: Facts) -> Any:
        """The recipe that the parameters describe."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        **side: Any,
    ) -> Self:
        """Train. If this fails or is interrupted, an earlier fit stays as it was.

        Args:
            X: An array, a sparse matrix, a pandas, polars or Arrow table, or a list of dicts. With a Dask array or
                dataframe, the fit runs on the current `distributed.Client`'s workers.
            y: The labels or targets.
            sample_weight: A weight for each row. A row of weight 0 is as if deleted.
            groups: Each row's group. Bags, folds and validation splits keep a group's rows together.
            X_val: Rows for early stopping, the history and prediction intervals. Training never sees them.
            y_val: Their targets.
            sample_weight_val: Their weights.
            **side: Other per-row data, which parts read from `context.side`. Add `_val` to a name for the
                validation rows.
        """
        check_options(self)
        side, validation_side = split_side(side)
        training = Arguments(X, y, sample_weight, {**side, "groups": groups})
        held = Arguments(X_val, y_val, sample_weight_val, validation_side, "_val")
        if held.values and X_val is None:
            raise DataError("An argument for the validation rows was given without X_val.")
        validation = held if held.values else None
        with progress_bar(type(self).__name__, bool(self.verbose)) as bar:
            callbacks = [*(self.callbacks or ()), *bar]
            if any(map(is_dask, training.values + held.values)):
                from ensemblekit.estimators.on_cluster import fit_on_cluster

                fitted = fit_on_cluster(self, training, validation, callbacks)
            else:
                with Workers(thread_count(self.n_jobs)) as workers:
                    fitted = self._fit_here(training, validation, callbacks, workers)
        if unread := sorted(side.keys() - fitted.side_read):
            warn(f"No part of this recipe read {unread}, so passing it to fit changed nothing.")
        self._set_fitted(fitted.attributes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fit_here(
        self, training: Arguments, held: Arguments | None, callbacks: list[Callback], workers: Workers
    ) -> Fitted:
        previous = self.ensemble_ if self.warm_start and self.__sklearn_is_fitted__() else None
        target = self._read_target(training.read(), None)
        schema, features = self._read_features(target.given, self.schema_ if previous else None, workers)
        seed = previous.seed if previous else seed_from(self.random_state)
        context = self._context(target.kind, schema, seed, workers)
        mean_weight = 1.0 if features.weight is None else float(features.weight.mean())
        facts = Facts(context.task, len(features), mean_weight, "groups" in target.given.side, bool(held))
        recipe = self._checked_recipe(facts._replace(n_columns=features.n_columns))
        if previous:
            check_warm_start(self, recipe, target.attributes)
            if self.on_unknown == "error":
                schema.check_learnable(target.given.source, type(self).__name__, self.categorical_features, self.offset)
        data = target.rowset(features, schema, context)
        validation = held and self._rowset(self._read_target(held.read(), target.kind), schema, context)
        features.guide = target.values, context.task.n_classes
        recipe.prepare(features, data.context)
        digest = fingerprint(data, recipe, [self.cv, validation is None])
        digest_before, n_stale = getattr(self, "rows_seen_", (None, 0))
        run = Run(
            n_stale=0 if not previous else n_stale if digest == digest_before else len(previous.members),
            validation=validation,
            callbacks=callbacks,
            previous=previous,
            wants_held_out=bool(self.oob_score) or self._wants_held_out(recipe),
            wants_training_loss=bool(callbacks or validation or recipe.stops_early),
        )
        attributes = {"recipe_": recipe, "schema_": schema, "rows_seen_": (digest, run.n_stale), **target.attributes}
        attributes |= self._conclude(recipe, recipe.run(data, run), validation, target)
        return Fitted(attributes, getattr(data.context.side, "read", set()))

    def _conclude(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        if outcome.ensemble.failed:
            raise DataError(
                f"No ensemble could be fitted: {outcome.ensemble.stop_reason}. Use a stronger learner or other columns."
            )
        return {"ensemble_": outcome.ensemble, **self._judge(recipe, outcome, validation, target)}

    def _judge(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        """Fitted attributes that come from rows which the members did not see."""
        raise NotImplementedError

    def _wants_held_out(self, recipe: Recipe) -> bool:
        return False

    def _checked_recipe(self, facts: Facts) -> Recipe:
        facts = facts._replace(mean_weight=float(f"{facts.mean_weight:.9g}"))  # its last digits follow the partitions
        recipe = registry.resolve("recipe", self.build_recipe(facts))
        if not isinstance(recipe, Recipe):
            raise RecipeError(f"{recipe!r} is a learner, not a recipe. Put it in Stagewise(...) or Parallel(...).")
        if facts.task.has_offset and "offset" not in recipe.gives:
            raise RecipeError(
                "An offset is added to a loss's scores, so it needs a Stagewise recipe, such as gradient boosting."
            )
        if facts.task.has_offset and facts.task.n_classes > 2:
            raise RecipeError("An offset to the scores of more than two classes would cancel out. Leave it out.")
        if self.oob_score and not (isinstance(recipe, Parallel) and recipe.sampler):
            raise RecipeError(
                "oob_score needs a Parallel recipe whose sampler leaves rows out, such as bootstrap=True."
            )
        return recipe


class ScoresLocalRows:
    """Goes before scikit-learn's mixin, whose `score` would quietly gather Dask collections."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """A classifier's accuracy, or a regressor's R²."""
        for name, values in ("X", X), ("y", y), ("sample_weight", sample_weight):
            refuse_dask(values, name)
        return float(super().score(X, y, sample_weight))  # type: ignore[misc]
