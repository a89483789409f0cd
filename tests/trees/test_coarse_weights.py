"""At a billion rows, a row's weight is only a few steps of a cell. Fewer bits give a small table the same steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ensemblekit as ek
from ensemblekit.trees import rules, tree


@pytest.fixture
def coarse(monkeypatch):
    monkeypatch.setattr(rules, "weight_bits_for", lambda n_rows: 26)  # with the room for rounding, 2**13 steps in all
    monkeypatch.setattr(tree, "COARSE_ROWS", 0)


def test_rows_lighter_than_a_step_are_split_and_get_their_own_means(coarse):
    group = np.arange(2000) % 4
    y, weight = np.array([0.0, 50.0, 51.0, 53.0])[group], np.where(group == 0, 10.0, 0.3)
    model = ek.GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0, max_step=None)
    assert_allclose(model.fit(group[:, None], y, sample_weight=weight).predict(group[:, None]), y, atol=1e-9)


def test_too_many_rows_are_refused_only_with_weights(monkeypatch, two_classes):
    monkeypatch.setattr("ensemblekit.learners.cart.MAX_WEIGHTED_ROWS", 399)
    model = ek.GradientBoostingClassifier(n_estimators=1).fit(*two_classes)
    with pytest.raises(ek.DataError, match="weights for at most 399 rows, not 400"):
        model.set_params(class_weight={0: 1, 1: 9}).fit(*two_classes)
