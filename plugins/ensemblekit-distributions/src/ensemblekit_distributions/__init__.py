"""Losses that predict a distribution for each row."""

from ensemblekit import Learner, Loss, hookimpl
from ensemblekit_distributions.gaussian import Gaussian
from ensemblekit_distributions.recipes import GAUSSIAN_BOOSTING, SURVIVAL_BOOSTING
from ensemblekit_distributions.scoring import log_likelihood
from ensemblekit_distributions.survival import SurvivalTime

__all__ = ["GAUSSIAN_BOOSTING", "SURVIVAL_BOOSTING", "Gaussian", "SurvivalTime", "log_likelihood"]

ensemblekit_contract = 1


@hookimpl
def ensemblekit_losses() -> dict[str, type[Loss]]:
    return {"gaussian": Gaussian, "survival_time": SurvivalTime}


@hookimpl
def ensemblekit_recipes() -> dict[str, Learner]:
    return {"gaussian_boosting": GAUSSIAN_BOOSTING, "survival_boosting": SURVIVAL_BOOSTING}
