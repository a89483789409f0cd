"""Judging a predicted distribution. The regressor's own `score` is R², which can't."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensemblekit import DataError, RecipeError, registry
from ensemblekit_distributions.likelihood import Likelihood


def log_likelihood(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean log-likelihood of `y` under a fitted `EnsembleRegressor`. It serves as a scikit-learn scorer."""
    predictions, target = model.predict(X), np.asarray(y, float)
    named = getattr(model.recipe_, "loss", None)
    if named is None or not isinstance(loss := registry.resolve("loss", named), Likelihood):
        raise RecipeError("log_likelihood needs a Stagewise model with the loss 'gaussian' or 'survival_time'.")
    if target.shape[:1] != predictions.shape[:1] or not np.isfinite(target).all():
        raise DataError(f"y must have finite values for each of the {len(predictions)} rows of X.")
    target, scores = target.reshape(len(target), -1), predictions.reshape(len(target), -1)
    loss.check_values(target)
    logged = model.ensemble_.link.columns or slice(None)
    scores[:, logged] = np.log(scores[:, logged])
    weights = None if sample_weight is None else np.asarray(sample_weight, float)
    return float(np.average(loss.log_likelihood(target, scores), weights=weights))
