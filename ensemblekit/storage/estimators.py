"""What is stored of an estimator."""

from importlib import import_module
from typing import Any

from attrs import frozen

from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.fitted import is_fitted_attribute

#: Parameters, of estimators and of parts, that only training reads and that may hold the user's code.
TRAINING_ONLY = ("cv", "oob_score", "scoring")


@frozen(repr=False)
class Unsaved:
    """Stands where a parameter could not be stored. A fit that needs it fails, instead of doing something else."""

    was: str

    def __repr__(self) -> str:
        return f"<{self.was}, which the model file could not hold: set it again with set_params>"


def public_estimators() -> dict[str, type]:
    public = vars(import_module("ensemblekit")).items()
    return {name: value for name, value in public if isinstance(value, type) and issubclass(value, BaseEnsemble)}


def fitted_attributes(model: BaseEnsemble) -> dict[str, Any]:
    return {name: value for name, value in vars(model).items() if is_fitted_attribute(name)}
