"""Recipes, and the two loops that run them. Nothing here knows an algorithm."""

from ensemblekit.orchestration.ensemble import Ensemble
from ensemblekit.orchestration.recipes import Parallel, Recipe, Stagewise
from ensemblekit.orchestration.run import Progress, Run
from ensemblekit.orchestration.stopping import EarlyStopping

__all__ = ["EarlyStopping", "Ensemble", "Parallel", "Progress", "Recipe", "Run", "Stagewise"]
