"""Built-in losses."""

from ensemblekit.contracts import Loss
from ensemblekit.losses.exponential import Exponential
from ensemblekit.losses.functions import FunctionLoss
from ensemblekit.losses.huber import Huber
from ensemblekit.losses.logistic import Logistic
from ensemblekit.losses.quantile import Absolute, Quantile
from ensemblekit.losses.squared import Squared
from ensemblekit.losses.tweedie import Gamma, Poisson, Tweedie
from ensemblekit.losses.weighted_squared import WeightedSquared
from ensemblekit.registry import hookimpl

__all__ = [
    "Absolute",
    "Exponential",
    "FunctionLoss",
    "Gamma",
    "Huber",
    "Logistic",
    "Poisson",
    "Quantile",
    "Squared",
    "Tweedie",
    "WeightedSquared",
]


@hookimpl
def ensemblekit_losses() -> dict[str, type[Loss]]:
    return {
        "squared": Squared,
        "squared_error": Squared,
        "logistic": Logistic,
        "log_loss": Logistic,
        "exponential": Exponential,
        "absolute": Absolute,
        "absolute_error": Absolute,
        "huber": Huber,
        "quantile": Quantile,
        "poisson": Poisson,
        "gamma": Gamma,
        "tweedie": Tweedie,
        "weighted_squared": WeightedSquared,
    }
