"""Built-in split criteria."""

from ensemblekit.contracts import Criterion
from ensemblekit.criteria.entropy import Entropy
from ensemblekit.criteria.squared_error import SquaredError
from ensemblekit.criteria.weighted_error import WeightedError
from ensemblekit.registry import hookimpl

__all__ = ["Entropy", "SquaredError", "WeightedError"]


@hookimpl
def ensemblekit_criteria() -> dict[str, type[Criterion]]:
    return {
        "squared_error": SquaredError,
        "gini": SquaredError,
        "entropy": Entropy,
        "log_loss": Entropy,
        "weighted_error": WeightedError,
    }
