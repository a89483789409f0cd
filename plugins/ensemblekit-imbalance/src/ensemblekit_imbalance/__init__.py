"""Samplers, losses and recipes for rare classes."""

from ensemblekit import Criterion, Learner, Loss, Sampler, hookimpl
from ensemblekit_imbalance.balanced_bootstrap import BalancedBootstrap
from ensemblekit_imbalance.focal import Focal
from ensemblekit_imbalance.hellinger import Hellinger
from ensemblekit_imbalance.recipes import BALANCED_FOREST, EASY_ENSEMBLE, RUSBOOST

__all__ = ["BALANCED_FOREST", "EASY_ENSEMBLE", "RUSBOOST", "BalancedBootstrap", "Focal", "Hellinger"]

ensemblekit_contract = 1


@hookimpl
def ensemblekit_samplers() -> dict[str, type[Sampler]]:
    return {"balanced_bootstrap": BalancedBootstrap}


@hookimpl
def ensemblekit_losses() -> dict[str, type[Loss]]:
    return {"focal": Focal}


@hookimpl
def ensemblekit_criteria() -> dict[str, type[Criterion]]:
    return {"hellinger": Hellinger}


@hookimpl
def ensemblekit_recipes() -> dict[str, Learner]:
    return {"balanced_forest": BALANCED_FOREST, "rusboost": RUSBOOST, "easy_ensemble": EASY_ENSEMBLE}
