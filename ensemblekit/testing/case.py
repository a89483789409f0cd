"""One part on one problem, and how a law says that the part breaks it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Floats, Sample
from ensemblekit.estimators.generic import EnsembleClassifier, EnsembleRegressor
from ensemblekit.testing.problem import Problem


class ConformanceError(AssertionError):
    """A part does not keep its contract.

    >>> from ensemblekit import Sampler
    >>> from ensemblekit.testing import check_part
    >>> class Forgetful(Sampler):
    ...     def sample(self, sample, context):
    ...         sample.with_rows([0])  # no return
    >>> try:
    ...     check_part(Forgetful())
    ... except ConformanceError as error:
    ...     "fails the check 'shapes'" in str(error)
    True
    """


@frozen(eq=False)
class Case:
    """A part, a problem, and a recipe that holds the part."""

    part: Any
    problem: Problem
    recipe: Any

    def sample(self, problem: Problem | None = None) -> Sample:
        """All rows, with gradients if the part depends on a loss."""
        return (problem or self.problem).sample(self.recipe.loss if "loss" in self.part.needs else None)

    def model(self, **parameters: Any) -> Any:
        """An estimator of the recipe, not yet fitted."""
        estimator = EnsembleClassifier if self.problem.n_classes else EnsembleRegressor
        return estimator(self.recipe, random_state=0, n_jobs=1).set_params(**parameters)

    def fit(self, model: Any = None) -> Any:
        problem = self.problem
        return (self.model() if model is None else model).fit(problem.X, problem.target, problem.weight, **problem.side)

    def predict(self, model: Any) -> Floats:
        return np.asarray((model.predict_proba if self.problem.n_classes else model.predict)(self.problem.X))


type Law = Callable[[Case], None]


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ConformanceError(fault)


def require_close(found: Any, expected: Any, fault: str, tolerance: float = 1e-8) -> None:
    """The tolerance is a share of the largest expected value, so that it holds in any units."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    require(found.shape == expected.shape, f"{fault}: shape {found.shape} against {expected.shape}")
    if not is_close(found, expected, tolerance):
        worst = np.argmax(np.abs(found - expected))
        raise ConformanceError(f"{fault}: {found.flat[worst]:.8g} against {expected.flat[worst]:.8g}")


def is_close(found: Floats, expected: Floats, tolerance: float = 1e-8) -> bool:
    return bool(np.abs(found - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=0))


def row_blocks(problem: Problem) -> list[Any]:
    """Uneven blocks of row numbers, one of them a single row."""
    return np.split(np.arange(len(problem.y)), [1, 1 + len(problem.y) // 3])
