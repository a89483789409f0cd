"""Laws for split criteria. That numba compiles one is shown by fitting."""

import numpy as np

from ensemblekit.contracts import Floats
from ensemblekit.testing.case import Case, Law, require, require_close
from ensemblekit.trees.criterion import N_SETTINGS, settings_of


def shapes(case: Case) -> None:
    require(len(case.part.settings) <= N_SETTINGS, f"it has more than {N_SETTINGS} settings")
    require(np.isfinite([_gain(case, left) for left in _splits(case)]).all(), "a gain is NaN or infinite")


def symmetry(case: Case) -> None:
    gains = np.array([(_gain(case, left), _gain(case, 1 - left)) for left in _splits(case)])
    require_close(gains[:, 1], gains[:, 0], "the gain changes when left and right swap", 1e-6)


def preference(case: Case) -> None:
    separating, useless = (_gain(case, left) for left in _splits(case)[:2])
    fault = f"a split that separates the targets gains {separating:.6g}, and one that doesn't {useless:.6g}"
    require(separating > max(useless, 0), f"{fault}; the first must be higher, and positive")


def _splits(case: Case) -> list[Floats]:
    """Each row's share in the left child: a separating split, a useless one, and a random one."""
    first = case.problem.sample().response[:, 0]
    by_chance = np.random.default_rng(0).permutation(len(first)) < len(first) / 3
    return [(first > first.mean()).astype(float), np.full(len(first), 0.5), by_chance.astype(float)]


def _gain(case: Case, left: Floats) -> float:
    weight = case.problem.weight
    response = case.problem.sample().weighted_response
    sums = [(response * share[:, None]).sum(axis=0) for share in (left, np.ones(len(left)))]
    return float(case.part.gain(weight @ left, tuple(sums[0]), weight.sum(), tuple(sums[1]), settings_of(case.part)))


LAWS: list[Law] = [shapes, symmetry, preference]
