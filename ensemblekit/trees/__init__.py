"""The tree engine: one grower and one predictor for every tree in the library."""

from ensemblekit.trees.grower import Grower
from ensemblekit.trees.rules import Limits
from ensemblekit.trees.table import binned_table
from ensemblekit.trees.tree import Tree

__all__ = ["Grower", "Limits", "Tree", "binned_table"]
