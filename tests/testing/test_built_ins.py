"""The built-in parts pass the checks that plugins are held to."""

import pytest
from attrs import evolve
from sklearn.linear_model import LogisticRegression, Ridge

from ensemblekit import registry
from ensemblekit.learners import ScikitLearn
from ensemblekit.losses import Exponential, Huber, Logistic, Quantile
from ensemblekit.orchestration import Recipe
from ensemblekit.testing import checks_for, make_problem

with registry.isolated():
    NAMED = {
        repr(part): evolve(part, n_estimators=3) if isinstance(part, Recipe) else part
        for part in (entry.create() for entry in registry.entries() if entry.kind != "member")
    }
OTHERS = [Quantile([0.1, 0.9]), Huber(delta=1.0)]
# A model file can't hold a scikit-learn estimator.
WRAPPERS = [ScikitLearn(Ridge()), ScikitLearn(LogisticRegression())]


@pytest.mark.parametrize(
    "check", checks_for(*NAMED.values(), *OTHERS) + checks_for(*WRAPPERS, skip=["saving"]), ids=str
)
def test_built_in(check):
    check()


@pytest.mark.parametrize("loss", [Logistic, Exponential])
def test_curvature_is_exact_for_two_classes(loss):
    exact = type("Exact", (loss,), {"gives": frozenset({"curvature", "scores"})})()
    [check] = [check for check in checks_for(exact, problems=make_problem(2)) if check.name == "curvature"]
    check()
