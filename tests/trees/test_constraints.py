import numpy as np
import pandas as pd
import pytest

from ensemblekit import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RecipeError,
)
from tests.helpers import outputs


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(n_estimators=30, min_samples_leaf=3),
        GradientBoostingRegressor(n_estimators=30, loss="absolute_error", min_samples_leaf=3, learning_rate=0.5),
        GradientBoostingRegressor(n_estimators=30, loss="quantile", quantile=[0.2, 0.8], min_samples_leaf=3),
        GradientBoostingRegressor(n_estimators=30, l2_regularization=20, min_samples_leaf=3),
        GradientBoostingClassifier(n_estimators=30, method="friedman", min_samples_leaf=3),
        RandomForestRegressor(10),
        ExtraTreesRegressor(10),
        RandomForestClassifier(10),
    ],
    ids=repr,
)
def test_monotone_constraints_hold_with_missing_values_and_refitted_leaves(rng, model):
    X = rng.normal(size=(600, 3))
    y = X[:, 0] + np.sin(4 * X[:, 0]) - X[:, 1] + X[:, 2] ** 2 + rng.standard_t(2, 600)
    X[rng.random(X.shape) < 0.1] = np.nan
    model.set_params(monotonic_cst=[1, -1, 0], random_state=0).fit(X, y > 1 if hasattr(model, "predict_proba") else y)
    for column, sign in enumerate([1, -1]):
        grid = np.repeat(X[:40], 60, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 60), 40)
        steps = sign * np.diff(outputs(model, grid).reshape(40, 60, -1)[:, :, -1])
        assert steps.min() > -1e-12
        assert steps.sum(axis=1).mean() > 0.1


def test_an_ordered_category_takes_a_constraint_by_name_and_an_unordered_one_refuses(rng):
    sizes = ["small", "medium", "large"]
    codes = rng.integers(0, 3, 300)
    X, y = (
        pd.DataFrame({"size": pd.Categorical.from_codes(codes, sizes, ordered=True)}),
        np.array([0.0, 3.0, 2.0])[codes],
    )
    model = GradientBoostingRegressor(monotonic_cst={"size": 1}).fit(X, y)
    small, medium, large = model.predict(pd.DataFrame({"size": sizes}))
    assert small < medium <= large
    with pytest.raises(RecipeError, match="'size' has no order"):
        model.fit(X.astype(str), y)


@pytest.mark.parametrize(
    ("constraint", "mixed"),
    [([[0, 1]], {(0, 1), (2, 3)}), ("no_interactions", set()), ([[0, 1], [1, 2], [3]], {(0, 1), (1, 2)})],
)
def test_only_columns_of_one_set_interact(rng, constraint, mixed):
    X = rng.normal(size=(2000, 4))
    pairs = [(0, 1), (0, 2), (1, 2), (2, 3), (0, 3), (1, 3)]
    y = X.sum(axis=1) + sum(X[:, a] * X[:, b] for a, b in pairs)
    model = GradientBoostingRegressor(n_estimators=40, interaction_cst=constraint).fit(X, y)
    for a, b in pairs:
        corners = np.zeros((4, 4))
        corners[:, [a, b]] = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
        assert (abs(model.predict(corners) @ [1, -1, -1, 1]) > 1e-9) == ((a, b) in mixed)
