"""Why an ensemble works, measured: its bias and variance, its members' votes, and what each round saw."""

from ensemblekit.diagnostics.curves import learning_curve, out_of_bag_curve
from ensemblekit.diagnostics.decomposition import BiasVariance, bias_variance
from ensemblekit.diagnostics.differences import Diversity, diversity
from ensemblekit.diagnostics.outcomes import Calibration, calibration
from ensemblekit.diagnostics.rounds import row_weights
from ensemblekit.diagnostics.votes import Strength, VoteError, independent_vote_error, margins, strength, vote_error

__all__ = [
    "BiasVariance",
    "Calibration",
    "Diversity",
    "Strength",
    "VoteError",
    "bias_variance",
    "calibration",
    "diversity",
    "independent_vote_error",
    "learning_curve",
    "margins",
    "out_of_bag_curve",
    "row_weights",
    "strength",
    "vote_error",
]
