import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

import ensemblekit as ek
from ensemblekit.diagnostics import calibration


def test_matches_scikit_learns_quantile_bins(two_classes):
    X, y = two_classes
    model = LogisticRegression().fit(X, y)
    observed, predicted = calibration_curve(y, model.predict_proba(X)[:, 1], n_bins=8, strategy="quantile")
    np.testing.assert_allclose(calibration(model, X, y, n_bins=8), [predicted, observed, [1 / 8] * 8])


def test_weights_are_repeated_rows(four_classes, rng):
    (X, y), counts = four_classes, rng.integers(0, 4, 400)
    model, rows = ek.RandomForestClassifier(7, random_state=0).fit(X[::2], y[::2]), np.repeat(np.arange(400), counts)
    weighted = calibration(model, X, y, counts, for_class=2)
    np.testing.assert_allclose(weighted, calibration(model, X[rows], y[rows], for_class=2))
    assert weighted.mean == pytest.approx(np.mean(y[rows] == 2))


def test_exposure_sorts_and_compares_rates(rng):
    years, is_young = rng.uniform(0.1, 9, 500), rng.random(500) < 0.3
    X, claims = {"young": is_young, "log_years": np.log(years)}, rng.poisson(years * np.where(is_young, 0.6, 0.2))
    model = ek.GradientBoostingRegressor(loss="poisson", offset="log_years", n_estimators=10).fit(X, claims)
    found = calibration(model, X, claims, exposure=years)
    assert found.observed == pytest.approx([claims[rows].sum() / years[rows].sum() for rows in (~is_young, is_young)])
    assert found.predicted == pytest.approx(model.predict({"young": [False, True], "log_years": [0, 0]}))
    assert found.share[1] == pytest.approx(years[is_young].sum() / years.sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Choose one of the classes"),
        ({"for_class": "cat"}, "not among the classes"),
        ({"for_class": 0, "exposure": np.arange(400)}, "row 0 has 0"),
        ({"for_class": 0, "n_bins": 0}, "n_bins"),
    ],
)
def test_bad_options(four_classes, options, message):
    with pytest.raises(ValueError, match=message):
        calibration(LogisticRegression().fit(*four_classes), *four_classes, **options)
