"""The parameters that steer a run instead of describing its recipe."""

import os
import sys
from functools import cache
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from sklearn.utils import check_random_state

from ensemblekit.contracts import RecipeError, one_of
from ensemblekit.contracts.validators import accepting, is_number


def _are_callbacks(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(map(callable, value))


OPTIONS = {
    "on_unknown": one_of("error", "missing"),
    "warm_start": one_of(True, False),
    "oob_score": accepting(callable, "a metric", True, False),
    "callbacks": accepting(_are_callbacks, "a list of functions", None),
    "n_jobs": accepting(lambda value: is_number(value, Integral) and value != 0, "an integer other than 0", None),
}


def check_options(estimator: Any, *names: str) -> None:
    """Check the named ones, or all. scikit-learn doesn't let a constructor do that."""
    for name in names or OPTIONS:
        OPTIONS[name].check(name, getattr(estimator, name))


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that the process may use, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, _usable_cores() + 1 + (n_jobs or -1))


@cache
def _usable_cores() -> int:
    """joblib reads a container's quota, and tells the processes that it starts their share of the cores."""
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    return min(int(joblib.cpu_count()), int(share) if share.isdigit() and int(share) else sys.maxsize)


def seed_from(random_state: Any) -> int:
    if is_number(random_state, Integral) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise RecipeError(
        f"random_state must be None, an integer of at least 0, or a NumPy generator, not {random_state!r}."
    )
