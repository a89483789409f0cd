"""Pictures of a model, drawn with matplotlib, which the extra `plot` installs.

Each function draws on `ax`, or on a new figure, and returns the axes. Colours follow matplotlib's current style.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("Plots need matplotlib. Install ensemblekit with the extra `plot`.") from error

from ensemblekit.plots.curves import adaboost_bound, learning_curve, out_of_bag_curve, row_weights
from ensemblekit.plots.outcomes import calibration, lift
from ensemblekit.plots.surface import decision_surface
from ensemblekit.plots.trees import importances, tree

__all__ = [
    "adaboost_bound",
    "calibration",
    "decision_surface",
    "importances",
    "learning_curve",
    "lift",
    "out_of_bag_curve",
    "row_weights",
    "tree",
]
