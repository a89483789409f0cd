"""What every estimator shares: fitting a recipe."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from attrs import fields

from ensemblekit import registry
from ensemblekit.contracts import Array, Context, DataError, Features, Floats, Part, RecipeError, Task, Workers
from ensemblekit.data.schema import Schema
from ensemblekit.estimators.inputs import Given, Options, seed_from, split_side, thread_count
from ensemblekit.estimators.inspecting import InspectedEnsemble
from ensemblekit.estimators.parameters import split_nested, with_params
from ensemblekit.estimators.progress import progress_bar
from ensemblekit.estimators.warm_start import check_warm_start, fingerprint
from ensemblekit.orchestration import Parallel, Recipe, Run
from ensemblekit.orchestration.reductions import LocalReductions
from ensemblekit.orchestration.run import Outcome, Rowset

PART_KINDS = {
    "recipe": "recipe",
    "estimator": "learner",
    "final_estimator": "learner",
    "loss": "loss",
    "criterion": "criterion",
}


class Facts(NamedTuple):
    """What a preset may take into account when it builds its recipe."""

    task: Task
    n_rows: int
    mean_weight: float = 1.0
    has_groups: bool = False
    has_validation: bool = False


class Target(NamedTuple):
    """A checked target, with the weights that go with it and the attributes that describe it."""

    values: Array
    given: Given
    task: Task
    attributes: dict[str, Any]


class BaseEnsemble(InspectedEnsemble):
    """Fits the recipe that `build_recipe` returns."""

    # Defaults for the parameters that an estimator doesn't take.
    class_weight: Any = None
    offset: Any = None
    cv: Any = None
    oob_score: Any = False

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
            X: An array, a sparse matrix, a pandas, polars or Arrow table, or a list of dicts.
            y: The labels or targets.
            sample_weight: A weight for each row. A row of weight 0 is as if deleted.
            groups: Each row's group. Bags, folds and validation splits keep a group's rows together.
            X_val: Rows for early stopping, the history and prediction intervals. Training never sees them.
            y_val: Their targets.
            sample_weight_val: Their weights.
            **side: Other per-row data, which parts read from `context.side`. Add `_val` to a name for the
                validation rows.
        """
        options = Options(**{field.name: getattr(self, field.name) for field in fields(Options)})
        previous = self.ensemble_ if options.warm_start and self.__sklearn_is_fitted__() else None
        side, validation_side = split_side(side)
        target = self._read_target(Given.read(X, y, sample_weight, {**side, "groups": groups}), None)
        schema, features = self._read_features(target.given, self.schema_ if previous else None)
        task = Task(target.task.n_classes, target.task.n_targets, schema.offset is not None)
        mean_weight = 1.0 if features.weight is None else float(features.weight.mean())
        recipe = self._checked_recipe(Facts(task, len(features), mean_weight, groups is not None, X_val is not None))
        if previous:
            check_warm_start(self, recipe, target.attributes)
            if options.on_unknown == "error":
                schema.check_learnable(target.given.source, type(self).__name__, self.categorical_features, self.offset)
        with (
            Workers(thread_count(options.n_jobs)) as workers,
            progress_bar(type(self).__name__, bool(self.verbose)) as bar,
        ):
            seed = previous.seed if previous else seed_from(self.random_state)
            context = Context(
                task=task,
                weight=np.empty(0),
                reductions=LocalReductions(),
                seed=seed,
                classes=target.attributes.get("classes_"),
                cv=list(self.cv) if isinstance(self.cv, Iterator) else self.cv,
                workers=workers,
            )
            data = _rowset(target, features, schema, context)
            validation = None
            if X_val is not None or y_val is not None or sample_weight_val is not None or validation_side:
                if X_val is None:
                    raise DataError("An argument for the validation rows was given without X_val.")
                held = self._read_target(Given.read(X_val, y_val, sample_weight_val, validation_side, "_val"), target)
                validation = _rowset(held, self._read_features(held.given, schema)[1], schema, context)
            features.guide = target.values, task.n_classes
            recipe.prepare(features, data.context)
            digest, (digest_before, n_stale) = (
                fingerprint(data, recipe, [self.cv, validation is None]),
                getattr(self, "rows_seen_", (None, 0)),
            )
            n_stale = 0 if not previous else n_stale if digest == digest_before else len(previous.members)
            run = Run(
                n_stale=n_stale,
                validation=validation,
                callbacks=[*(options.callbacks or ()), *bar],
                previous=previous,
                wants_held_out=bool(options.oob_score) or self._wants_held_out(recipe),
                wants_training_loss=bool(options.callbacks or bar or validation or recipe.stops_early),
            )
            outcome = recipe.run(data, run)
        if unread := sorted(side.keys() - getattr(data.context.side, "read", side)):
            warnings.warn(f"No part of this recipe read {unread}, so passing it to fit changed nothing.", stacklevel=2)
        if outcome.ensemble.failed:
            raise DataError(
                f"No ensemble could be fitted: {outcome.ensemble.stop_reason}. Use a stronger learner or other columns."
            )
        fitted = {
            "recipe_": recipe,
            "ensemble_": outcome.ensemble,
            "schema_": schema,
            "rows_seen_": (digest, n_stale),
            **target.attributes,
        }
        fitted |= self._judge(recipe, outcome, validation, target)
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.__dict__.update(fitted)
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Nested ones, such as `recipe__learner__max_depth`, replace the immutable parts."""
        plain, nested = split_nested(params)
        super().set_params(**plain)
        for name, inner in nested.items():
            current = getattr(self, name, None)
            if isinstance(current, Part) or (isinstance(current, str) and name in PART_KINDS):
                setattr(self, name, with_params(current, PART_KINDS.get(name), inner))
            else:
                super().set_params(**{f"{name}__{key}": value for key, value in inner.items()})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _read_target(self, given: Given, training: Target | None) -> Target:
        raise NotImplementedError

    def _judge(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        """Fitted attributes that come from rows which the members did not see."""
        raise NotImplementedError

    def _wants_held_out(self, recipe: Recipe) -> bool:
        return False

    def _read_features(self, given: Given, schema: Schema | None) -> tuple[Schema, Features]:
        weight = given.kept(given.weight)
        weight = None if weight is None or np.all(weight == 1) else weight
        if schema is None:
            return Schema.learn(given.source, self.categorical_features, self.offset, given.rows, weight)
        return schema, schema.read(given.source, type(self).__name__, self.on_unknown == "error", given.rows, weight)

    def _as_in_training(self, given: Given) -> Rowset:
        target, schema = self._read_target(given, None), self.schema_
        task = Task(target.task.n_classes, target.task.n_targets, schema.offset is not None)
        context = Context(
            task=task, weight=np.empty(0), reductions=LocalReductions(), seed=self.ensemble_.seed, cv=self.cv
        )
        return _rowset(target, self._read_features(target.given, schema)[1], schema, context)

    def _checked_recipe(self, facts: Facts) -> Recipe:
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


def _rowset(target: Target, features: Features, schema: Schema, context: Context) -> Rowset:
    columns = None if schema.offset is None else np.delete(np.arange(features.n_columns), schema.offset)
    if columns is not None and not len(columns):
        raise DataError("X has no column besides the offset.")
    return target.given.rowset(features, target.values, columns, context)


def out_of_bag(outcome: Outcome, given: Given) -> tuple[Floats, Any]:
    """Out-of-bag predictions for all the user's rows, and which of the training rows have one."""
    assert outcome.predictions is not None
    is_seen = ~np.isnan(outcome.predictions[:, 0])
    if not is_seen.any():
        raise DataError("No row was ever out of bag, so there is no oob_score. Use more members or smaller samples.")
    predictions = np.full((given.source.n_rows, outcome.predictions.shape[1]), np.nan)
    predictions[slice(None) if given.rows is None else given.rows] = outcome.predictions
    return predictions, is_seen


def weighted_metric(metric: Any, y: Array, predicted: Array, weight: Floats) -> float:
    return float(metric(y, predicted) if np.all(weight == 1) else metric(y, predicted, sample_weight=weight))
