"""The regressors' side of an estimator: amounts in; predictions, quantiles and intervals out."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import RegressorMixin

from ensemblekit import registry
from ensemblekit.cluster.predicting import partition_wise
from ensemblekit.contracts import DataError, Floats, RecipeError, Sample, Task, Workers, number
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.targets import read_amounts, warn_of_column_vector
from ensemblekit.estimators.base import BaseEnsemble, ScoresLocalRows
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.intervals import ErrorQuantiles
from ensemblekit.estimators.options import thread_count
from ensemblekit.estimators.out_of_bag import out_of_bag, weighted_metric
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.orchestration import Parallel, Recipe, Stagewise
from ensemblekit.orchestration.ensemble import ROWS_PER_BLOCK
from ensemblekit.orchestration.run import Outcome, Rowset


class BaseRegressor(ScoresLocalRows, RegressorMixin, BaseEnsemble):
    """What every regressor offers.

    Attributes:
        n_outputs_: The number of target columns.
        oob_score_: With `oob_score`, R² or the given metric on the out-of-bag predictions.
        oob_prediction_: With `oob_score`, those predictions; NaN for a row that was never out of bag.
    """

    n_outputs_: int
    calibration_: ErrorQuantiles | None

    @partition_wise
    def predict(self, X: Any) -> Floats:
        """(rows,); or (rows, outputs) for several targets, or for a loss with several scores."""
        return _flat(self._scores(X, linked=True))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each member."""
        return map(_flat, map(self._fitted().ensemble_.link, self._staged_scores(X)))

    @partition_wise
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """(rows, 2), or (rows, outputs, 2): bounds that hold the target for this share of new rows.

        The interval is conformal. Its width comes from the errors on `X_val`, on the rows that early stopping held
        out, on the out-of-bag rows, or on the rows given to `calibrate`.
        """
        number(0, 1, exclusive=True).check("coverage", coverage)
        calibration = self._fitted().calibration_
        if calibration is None:
            raise DataError(
                "predict_interval needs one prediction per target, and rows that the model was not fitted to. Pass "
                "X_val and y_val to fit, set early_stopping=True or oob_score=True, or call calibrate(X, y)."
            )
        centre = self._scores(X, linked=True)
        margins = calibration.margins(coverage)
        bounds = np.stack([centre - margins, centre + margins], axis=-1)
        return _flat(np.maximum(bounds, 0) if self.ensemble_.link.function == "exp" else bounds)

    def calibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Set the width of `predict_interval` from rows that the model was not fitted to."""
        target = self._read_target(Given.read(X, y, sample_weight, {}), None)
        scores = target.given.kept(self._scores(X))
        calibration = _calibration(self.recipe_, self.ensemble_.link(scores), target.values, target.given.kept_weight)
        if calibration is None:
            raise DataError(
                f"The model's {scores.shape[1]} outputs don't estimate the {target.task.n_targets} columns of y."
            )
        self.calibration_ = calibration
        return self

    @partition_wise
    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> Floats:
        """(rows, quantiles), or (rows, outputs, quantiles): the target's quantiles, from a forest.

        Each tree contributes one training target from the row's leaf.
        """
        features = self._features(X)
        levels = np.asarray(quantiles, float)
        ensemble = self.ensemble_
        if not ensemble.averages or not all(member.can_draw for member in ensemble.members):
            raise RecipeError("predict_quantiles needs a forest or bagged trees. In boosting, use loss='quantile'.")
        if levels.ndim > 1 or not np.all((levels >= 0) & (levels <= 1)):
            raise RecipeError(f"quantiles must be between 0 and 1, not {quantiles!r}.")

        def of_block(rows: slice) -> Floats:
            block = features.take(rows)
            draws = np.stack([member.draw(block) for member in ensemble.members], axis=-1)
            # This rule expects a new draw below each quantile at its level. NumPy's default would cover too little.
            result: Floats = np.quantile(draws, levels, axis=-1, method="weibull")
            return np.moveaxis(result, 0, -1) if levels.ndim else result

        with Workers(thread_count(self.n_jobs)) as workers:
            return _flat(np.concatenate(workers.map(of_block, blocks(len(features), ROWS_PER_BLOCK) or [slice(0, 0)])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_target(self, given: Given, kind: TargetKind | None) -> Target:
        y = read_amounts(given.y, "y" + given.suffix, given.source.n_rows, given.rows)
        if y.shape[1:] == (1,) and not self.__sklearn_tags__().target_tags.multi_output:
            warn_of_column_vector()
        y = y if y.ndim == 1 else _flat(y)
        task = Task(0, y.size // len(y))
        if kind and task != kind.task:
            raise DataError(f"y has {kind.task.n_targets} columns, but y{given.suffix} has {task.n_targets}.")
        return Target(y, given, task, {"n_outputs_": task.n_targets})

    def _tally_target(self, given: Given) -> Any:
        return self._read_target(given, None).kind

    def _target_kind(self, tallies: list[Any]) -> TargetKind:
        kind: TargetKind = tallies[0]
        return kind

    def _wants_held_out(self, recipe: Recipe) -> bool:
        """Held-out errors give `predict_interval` its width. They are nearly free for trees that are averaged."""
        if not isinstance(recipe, Parallel):
            return recipe.stops_early
        if not recipe.sampler or isinstance(recipe.learner, tuple):
            return False
        is_sum = registry.resolve("combiner", recipe.combiner).divisor(np.ones(1)) is not None
        return is_sum and "leaves" in registry.resolve("learner", recipe.learner).gives

    def _judge(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        judged: Sample | None = validation.sample if validation else outcome.judged
        predictions = outcome.ensemble.predict(validation.sample.features) if validation else outcome.predictions
        fitted: dict[str, Any] = {"calibration_": None}
        if judged is not None and predictions is not None:
            fitted["calibration_"] = _calibration(recipe, predictions, judged.target, judged.row_weight)
        if self.oob_score:
            assert outcome.judged is not None and outcome.predictions is not None
            everywhere, is_seen = out_of_bag(outcome, target.given)
            metric = self.oob_score if callable(self.oob_score) else sklearn.metrics.r2_score
            weight = outcome.judged.row_weight[is_seen]
            fitted["oob_prediction_"] = _flat(everywhere)
            fitted["oob_score_"] = weighted_metric(
                metric, target.values[is_seen], _flat(outcome.predictions[is_seen]), weight
            )
        return fitted


def _predicts_target(recipe: Any) -> bool:
    if isinstance(recipe, Stagewise):
        return bool(registry.resolve("loss", recipe.loss).predicts_target)
    learners = recipe.learner if isinstance(recipe, Parallel) else ()
    listed = learners if isinstance(learners, tuple) else (learners,)
    return all(_predicts_target(registry.resolve("learner", learner)) for learner in listed)


def _flat(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values


def _calibration(recipe: Recipe, predictions: Floats, y: Floats, weight: Floats) -> ErrorQuantiles | None:
    y, is_seen = y.reshape(len(y), -1), ~np.isnan(predictions[:, 0])
    if y.shape != predictions.shape or not is_seen.any() or (y.shape[1] > 1 and not _predicts_target(recipe)):
        return None
    return ErrorQuantiles.learn(np.abs(y - predictions)[is_seen], weight[is_seen])
