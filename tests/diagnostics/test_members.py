from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import ensemblekit as ek
from ensemblekit import diagnostics
from ensemblekit.learners import Cart
from tests.helpers import PRESETS, target_for

DEPTHS = [1, 2, 3, 5, 8]


def voters(X, y):
    """A vote among five trees, and the labels that each gives when it is fitted alone."""
    trees = [Cart(max_depth=depth) for depth in DEPTHS]
    alone = [ek.EnsembleClassifier(ek.Parallel(learner=[tree])).fit(X[::2], y[::2]).predict(X) for tree in trees]
    return ek.EnsembleClassifier(ek.Parallel(learner=trees, combiner="vote")).fit(X[::2], y[::2]), np.array(alone)


def test_independent_members_err_with_the_binomial_tail():
    found = diagnostics.independent_vote_error([0.35] * 25)
    assert found[24] == pytest.approx(binom.sf(12, 25, 0.35))
    assert found[9] == pytest.approx(binom.sf(5, 10, 0.35) + binom.pmf(5, 10, 0.35) / 2)


def test_unequal_independent_members_match_enumeration():
    errors = np.array([0.1, 0.4, 0.25, 0.6, 0.3])
    lost = [wrong for wrong in product([False, True], repeat=5) if sum(wrong) >= 3]
    expected = sum(np.where(wrong, errors, 1 - errors).prod() for wrong in lost)
    assert diagnostics.independent_vote_error(errors)[-1] == pytest.approx(expected)


def test_vote_error_matches_members_fitted_alone(two_classes):
    X, y = two_classes
    model, labels = voters(X, y)
    found, wrong = diagnostics.vote_error(model, X, y), labels != y
    assert found.real[[0, 1, 4]] == pytest.approx([wrong[0].mean(), wrong[:2].mean(), 1 - model.score(X, y)])
    assert found.independent == pytest.approx(diagnostics.independent_vote_error(wrong.mean(axis=1)))


def test_correlation_is_breimans_ratio_of_pairwise_covariances(four_classes):
    X, y = four_classes
    model, labels = voters(X, y)
    rivals = [max(sorted({0, 1, 2, 3} - {y[row]}), key=list(labels[:, row]).count) for row in range(len(y))]
    raw = (labels == y).astype(float) - (labels == rivals)
    correlation = np.cov(raw, bias=True).mean() / raw.std(axis=1).mean() ** 2
    found = diagnostics.strength(model, X, y)
    assert found[:3] == pytest.approx((raw.mean(), correlation, correlation * (1 / raw.mean() ** 2 - 1)))
    assert 1 - model.score(X, y) <= found.error <= found.bound
    assert diagnostics.margins(model, X, y) == pytest.approx(raw.mean(axis=0))


def test_diversity_matches_a_loop_over_pairs(four_classes):
    X, y = four_classes
    model, labels = voters(X, y)
    pairs = list(combinations(labels, 2))
    assert diagnostics.diversity(model, X, y) == pytest.approx(
        (
            np.mean(labels != y),
            1 - model.score(X, y),
            np.mean([one != other for one, other in pairs]),
            np.mean([np.corrcoef(one != y, other != y)[0, 1] for one, other in pairs]),
        )
    )


@pytest.mark.parametrize("model", [ek.RandomForestRegressor(10), ek.GradientBoostingRegressor(n_estimators=10)])
def test_averaging_gains_exactly_the_ambiguity(model, amounts):
    """Krogh and Vedelsby's identity: the members' variance about their mean is what the ensemble gains."""
    X, y = amounts
    found = diagnostics.diversity(clone(model).fit(X[::2], y[::2] + 1e6), X, y + 1e6)
    assert found.member_error - found.ensemble_error == pytest.approx(found.disagreement / 2 * 9 / 10)


def test_adaboost_margins_are_its_normalised_scores(two_classes):
    X, y = two_classes
    model = ek.AdaBoostClassifier(n_estimators=15).fit(X, y)
    expected = (2 * y - 1) * model.decision_function(X) / model.estimator_weights_.sum()
    assert diagnostics.margins(model, X, y) == pytest.approx(expected)


@pytest.mark.parametrize("preset", PRESETS, ids=lambda model: type(model).__name__)
def test_every_preset_on_a_messy_frame_with_weights(preset, rng):
    X = pd.DataFrame({"size": rng.normal(size=120), "town": rng.choice(["a", "b", None], 120)})
    y = target_for(preset, X["size"] + (X["town"] == "a") + rng.normal(size=120))
    y = np.where(y, "yes", "no") if y.dtype == bool else y
    model, counts = clone(preset).fit(X[:80], y[:80]), rng.integers(0, 3, 120)
    rows, measures = np.repeat(np.arange(120), counts), [diagnostics.diversity]
    if hasattr(model, "classes_"):
        measures += [diagnostics.strength, diagnostics.vote_error]
        margins = diagnostics.margins(model, X, y)
        assert np.array_equal((margins > 0)[margins != 0], (model.predict(X) == y)[margins != 0])
    for measure in measures:
        np.testing.assert_allclose(measure(model, X, y, counts), measure(model, X.iloc[rows], y[rows]), atol=1e-12)


def test_perfect_members():
    X, y = [[0], [1]] * 5, [0, 1] * 5
    model = ek.ExtraTreesClassifier(3).fit(X, y)
    assert diagnostics.strength(model, X, y) == pytest.approx((1, 0, 0, 0))
    assert diagnostics.diversity(model, X, y) == pytest.approx((0, 0, 0, np.nan), nan_ok=True)
    assert diagnostics.strength(model, X, y[::-1]).bound == np.inf


def test_bad_input_names_the_cause(two_classes):
    X, y = two_classes
    with pytest.raises(NotFittedError):
        diagnostics.margins(ek.BaggingClassifier(), X, y)
    with pytest.raises(ek.RecipeError, match="not LogisticRegression"):
        diagnostics.margins(LogisticRegression().fit(X, y), X, y)
    with pytest.raises(ek.RecipeError, match="Only a classifier"):
        diagnostics.strength(ek.BaggingRegressor().fit(X, y), X, y)
    with pytest.raises(ek.DataError, match=r"not among the classes: \[2\]"):
        diagnostics.strength(ek.BaggingClassifier().fit(X, y), X, y + 1)
    with pytest.raises(ek.RecipeError, match="two members"):
        diagnostics.diversity(ek.BaggingClassifier(n_estimators=1).fit(X, y), X, y)
    with pytest.raises(ek.DataError, match="from 0 to 1"):
        diagnostics.independent_vote_error([30, 30])
