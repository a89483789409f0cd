"""Laws for combiners."""

from typing import Any

import numpy as np
from attrs import evolve

from ensemblekit.contracts import Floats, Link
from ensemblekit.kernels import read_only
from ensemblekit.testing.case import Case, Law, is_close, require, require_close, row_blocks
from ensemblekit.testing.laws.formula import require_true_formula


def shapes(case: Case) -> None:
    ensemble, outputs = _fitted(case)
    whole = ensemble.from_outputs(outputs, ensemble.weights)
    apart = [ensemble.from_outputs(read_only(outputs[:, rows]), ensemble.weights) for rows in row_blocks(case.problem)]
    require_close(np.concatenate(apart), whole, "a row's result depends on the other rows in its block")


def weights(case: Case) -> None:
    if case.part.gives & {"fitted", "unweighted"}:
        return
    ensemble, outputs = _fitted(case)
    rising = 4.0 ** np.linspace(0, 3, len(outputs))
    first, second = (ensemble.from_outputs(outputs, read_only(own)) for own in (rising, rising[::-1]))
    require(not is_close(first, second), "it ignores the members' weights, and doesn't give 'unweighted'")


def fast_paths(case: Case) -> None:
    ensemble, outputs = _fitted(case)
    features = case.problem.features()
    unequal = read_only(np.linspace(0.5, 2, len(outputs)))
    for averages in (True, False):  # parallel and stagewise ensembles
        own = evolve(ensemble, weights=unequal, averages=averages)
        plain = own.with_start(own.from_outputs(outputs, unequal), features)
        require_close(own.scores(features), plain, "the sum that divisor and ballot describe is not what combine gives")
        require_true_formula(evolve(own, link=Link()), features, len(own.start))


def _fitted(case: Case) -> tuple[Any, Floats]:
    """A fitted ensemble, and its members' outputs."""
    ensemble, features = case.fit().ensemble_, case.problem.features()
    return ensemble, read_only(np.stack([member.outputs(features, len(ensemble.start)) for member in ensemble.members]))


LAWS: list[Law] = [shapes, weights, fast_paths]
