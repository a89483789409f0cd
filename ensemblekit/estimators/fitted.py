"""What can be asked of any fitted estimator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from ensemblekit.contracts import Array, Features, Floats, Member, RecipeError, Workers
from ensemblekit.contracts.workers import ALONE
from ensemblekit.data.schema import Schema
from ensemblekit.data.sources import read_table
from ensemblekit.estimators.common import Common
from ensemblekit.estimators.options import thread_count
from ensemblekit.estimators.parameters import NestedParameters
from ensemblekit.orchestration import Ensemble, Recipe

ROWS_FOR_THREADS = 128


class FittedEnsemble(Common, NestedParameters):
    """The fitted attributes, and the scores of new rows.

    Attributes:
        recipe_: The recipe that was fitted.
        ensemble_: The fitted ensemble.
        schema_: The training columns.
        rows_seen_: For warm starts: a checksum of the training rows, and how many members were fitted to other rows.
    """

    recipe_: Recipe
    ensemble_: Ensemble
    schema_: Schema

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        return len(self._fitted().schema_.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The training columns' names, if they were text."""
        names = self._fitted().schema_.names
        if not names or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs training data whose columns are named with text.")
        return np.array(names, object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        """shap's explainers clear it before they pass arrays. Those are matched by position anyway."""
        if names is not None:
            raise AttributeError("feature_names_in_ comes from the training data, and can't be changed.")

    @property
    def members_(self) -> tuple[Member, ...]:
        """The fitted members."""
        return self._fitted().ensemble_.members

    @property
    def n_estimators_(self) -> int:
        """How many members were kept."""
        return len(self.members_)

    @property
    def estimator_weights_(self) -> Floats:
        """Each member's weight, with the learning rate applied."""
        return self._fitted().ensemble_.weights.copy()

    @property
    def history_(self) -> dict[str, Floats]:
        """Numbers for each round, such as `error`, `alpha`, `training_loss` and `validation_loss`."""
        return {name: np.array(values) for name, values in sorted(self._fitted().ensemble_.history.items())}

    @property
    def stop_reason_(self) -> str | None:
        """Why the fit ended before `n_estimators`, or None."""
        return self._fitted().ensemble_.stop_reason

    def __sklearn_is_fitted__(self) -> bool:
        return "ensemble_" in self.__dict__

    def _fitted(self) -> Self:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        for name in list(filter(is_fitted_attribute, vars(self))):
            delattr(self, name)
        self.__dict__.update(attributes)

    def _features(self, X: Any) -> Features:
        return self._fitted().schema_.read(read_table(X), type(self).__name__, self.on_unknown == "error")

    def _scores(self, X: Any, linked: bool = False) -> Floats:
        """The ensemble's scores, or its predictions if they are `linked`."""
        ensemble = self._fitted().ensemble_
        if self.schema_.is_plain_row(X) and (score_row := ensemble.score_row):
            return ensemble.link(score_row(X)) if linked else score_row(X)
        link = ensemble.link if linked else None
        source = read_table(X)
        name = type(self).__name__
        refuse_unknown = self.on_unknown == "error"
        if source.n_rows < ROWS_FOR_THREADS:
            return ensemble.scores(self.schema_.read(source, name, refuse_unknown), ALONE, link)
        with Workers(thread_count(self.n_jobs)) as workers:
            return ensemble.scores(self.schema_.read(source, name, refuse_unknown, workers=workers), workers, link)

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        features = self._features(X)
        if "fitted" in self.ensemble_.combiner.gives:
            raise RecipeError("A trained combiner needs all its members, so there are no staged predictions.")
        return self.ensemble_.staged_scores(features)


def is_fitted_attribute(name: Any) -> bool:
    return isinstance(name, str) and name.endswith("_") and not name.startswith("_")
