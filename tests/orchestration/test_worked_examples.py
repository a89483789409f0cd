"""The two examples of Li Hang's Statistical Learning Methods, chapter 8."""

import numpy as np
import pytest

from ensemblekit import EnsembleClassifier, EnsembleRegressor, Stagewise
from ensemblekit.learners import Stump


def threshold(member):
    """The one edge at which the member's output changes."""
    ((_, _, column, rule),) = member.shape.splits
    return member.shape.binning.edges(column)[(rule >> 1) + (rule & 1) - 1]


@pytest.mark.parametrize("criterion", ["gini", "weighted_error"])
def test_adaboost(criterion):
    X, y = np.arange(10.0)[:, None], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    recipe = Stagewise(
        learner=Stump(criterion=criterion),
        loss="exponential",
        sampler="reweight",
        step="line_search",
        output="label",
        init="zero",
        n_estimators=3,
    )
    model = EnsembleClassifier(recipe).fit(X, y)
    assert [threshold(member) for member in model.members_] == [2.5, 8.5, 5.5]
    assert model.history_["error"] == pytest.approx([3 / 10, 3 / 14, 2 / 11], abs=1e-14)
    assert model.estimator_weights_.round(6).tolist() == [0.423649, 0.649641, 0.752039]
    assert [np.sum(labels != y) for labels in model.staged_predict(X)] == [3, 3, 0]
    votes = np.sign(np.diff([np.zeros(10), *model.staged_decision_function(X)], axis=0)) > 0
    assert votes.tolist() == [list(X[:, 0] < 2.5), list(X[:, 0] < 8.5), list(X[:, 0] > 5.5)]


@pytest.mark.parametrize("step", ["constant", "line_search", "per_leaf", "newton"])
def test_boosting_tree(step):
    X, y = np.arange(1.0, 11.0)[:, None], np.array([5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05])
    model = EnsembleRegressor(Stagewise(learner="stump", loss="squared", step=step, init="zero", n_estimators=6)).fit(
        X, y
    )
    assert [threshold(member) for member in model.members_] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    errors = [round(np.sum((predicted - y) ** 2), 6) for predicted in model.staged_predict(X)]
    assert errors == [1.930008, 0.800675, 0.478008, 0.305559, 0.228915, 0.172178]
