import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import make_classification, make_friedman1

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def threads_share_small_trees(monkeypatch):
    """Otherwise only tables too large for a quick test would reach that code."""
    monkeypatch.setattr("ensemblekit.trees.grower.WORK_PER_THREAD", 30_000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def two_classes():
    return make_classification(400, 8, n_informative=5, flip_y=0.05, random_state=0)


@pytest.fixture(scope="session")
def four_classes():
    return make_classification(400, 8, n_informative=6, n_classes=4, flip_y=0.05, random_state=0)


@pytest.fixture(scope="session")
def amounts():
    return make_friedman1(400, 8, noise=1.0, random_state=0)
