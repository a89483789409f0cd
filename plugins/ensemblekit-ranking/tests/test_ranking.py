from itertools import permutations

import numpy as np
import pytest
from attrs import evolve
from ensemblekit_ranking import LAMBDAMART, LambdaRank, PerQuery, ndcg
from sklearn.metrics import ndcg_score

from ensemblekit import DataError, EarlyStopping, EnsembleRegressor, load, save
from ensemblekit.testing import Problem

SMALL = evolve(LAMBDAMART, n_estimators=30)


def queries(n_queries, seed=0):
    """Shuffled rows of queries with 1 to 24 rows each, named by text."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(np.repeat(np.arange(n_queries), 1 + np.arange(n_queries) * 5 % 24))
    X = rng.normal(size=(len(ids), 4))
    y = np.digitize(X[:, 0] - X[:, 1] + rng.normal(0, 0.5, len(ids)), [0.5, 1.5, 2.5])
    return X, y, np.array([f"query {number}" for number in ids], object)


def test_ndcg_matches_scikit_learn_with_ties_and_trivial_queries():
    X, y, groups = queries(40)
    scores, each = X[:, 0].round(), []
    for rows in (groups == name for name in set(groups)):
        each.append(ndcg_score([2 ** y[rows] - 1], [scores[rows]], k=5) if rows.sum() > 1 and y[rows].any() else 1)
    assert ndcg(y, scores, groups, k=5) == pytest.approx(np.mean(each))
    problem = Problem(X, y, side={"groups": groups})
    assert LambdaRank(k=5).value(y[:, None], scores[:, None], problem.context()).mean() == pytest.approx(
        1 - np.mean(each)
    )


def test_lambdas_match_swapping_every_pair():
    X, y, groups = queries(4)
    scores, expected = X[:, 2], np.zeros((2, len(y)))
    for rows in (np.flatnonzero(groups == name) for name in set(groups)):
        for better, worse in (pair for pair in permutations(rows, 2) if y[pair[0]] > y[pair[1]]):
            swapped = scores.copy()
            swapped[[better, worse]] = scores[[worse, better]]
            before, after = (ndcg_score([2 ** y[rows] - 1], [own[rows]]) for own in (scores, swapped))
            doubt = 1 / (1 + np.exp(scores[better] - scores[worse]))
            expected[:, [better, worse]] += abs(after - before) * doubt * np.array([[-1, 1], [1 - doubt] * 2])
    context = Problem(X, y, side={"groups": groups}).context()
    found = LambdaRank(normalize=False).derivatives(y[:, None], scores[:, None], context)
    assert expected.any()
    np.testing.assert_allclose(np.squeeze(found), expected, atol=1e-12)


def test_normalised_lambdas_give_lightgbm_s_model():
    lightgbm = pytest.importorskip("lightgbm")
    X, y, groups = queries(60)
    order = np.argsort(groups, kind="stable")
    X, y, groups = X[order, :2].round().clip(-2, 2), y[order], groups[order]
    recipe = evolve(
        LAMBDAMART, learner=evolve(LAMBDAMART.learner, max_leaf_nodes=3, min_samples_leaf=1), n_estimators=5
    )
    theirs = lightgbm.LGBMRanker(n_estimators=5, num_leaves=3, min_child_samples=1, n_jobs=1, verbose=-1)
    theirs.fit(X, y, group=np.unique(groups, return_counts=True)[1])
    ours = EnsembleRegressor(recipe).fit(X, y, groups=groups)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize("sampler", ["reweight", ["reweight", "per_query"], ["reweight", PerQuery(max_irrelevant=3)]])
def test_the_model_ranks_new_queries_nearly_as_well_as_the_truth(sampler):
    (X, y, groups), (X_new, y_new, groups_new) = queries(150), queries(150, seed=1)
    model = EnsembleRegressor(evolve(SMALL, sampler=sampler), random_state=0).fit(X, y, groups=groups)
    assert ndcg(y_new, model.predict(X_new), groups_new) > ndcg(y_new, X_new @ [1, -1, 0, 0], groups_new) - 0.03


def test_neither_threads_nor_the_layout_of_queries_change_the_model():
    X, y, groups = queries(600)
    order, numbers = np.argsort(groups, kind="stable"), np.unique(groups, return_inverse=True)[1]
    recipe = evolve(LAMBDAMART, n_estimators=3)
    shuffled = EnsembleRegressor(recipe, n_jobs=2).fit(X, y, groups=groups)
    contiguous = EnsembleRegressor(recipe, n_jobs=1).fit(X[order], y[order], groups=numbers[order])
    np.testing.assert_allclose(shuffled.predict(X), contiguous.predict(X), atol=1e-6)


def test_weights_decide_between_queries_that_disagree():
    x, groups = np.tile([0.0, 1.0], 100), np.arange(200) // 2
    y = np.where(groups < 70, x, 1 - x)
    for weight, sign in (1, 1), (10, -1):
        model = EnsembleRegressor(SMALL).fit(x[:, None], y, np.where(groups < 70, 1, weight), groups=groups)
        assert np.sign(np.diff(model.predict([[0], [1]]))) == sign


def test_early_stopping_keeps_the_round_with_the_best_ndcg():
    (X, y, groups), (X_val, y_val, groups_val) = queries(60), queries(60, seed=1)
    recipe = evolve(LAMBDAMART, n_estimators=300, early_stopping=EarlyStopping(n_iter_no_change=5))
    model = EnsembleRegressor(recipe).fit(X, y, groups=groups, X_val=X_val, y_val=y_val, groups_val=groups_val)
    assert "no improvement" in model.stop_reason_
    assert ndcg(y_val, model.predict(X_val), groups_val) == pytest.approx(1 - model.history_["validation_loss"].min())
    assert "no improvement" in EnsembleRegressor(recipe, random_state=0).fit(X, y, groups=groups).stop_reason_


def test_the_sampler_keeps_whole_queries_and_their_weight():
    X, y, groups = queries(40)
    problem = Problem(X, y, side={"groups": groups})
    drawn = PerQuery(0.5, max_irrelevant=2).sample(problem.sample(), problem.context())
    chosen = set(groups[drawn.rows])
    assert len(chosen) == 20
    assert set(groups[drawn.held_out]) == set(groups) - chosen
    for own in (groups == name for name in chosen):
        assert drawn.counts[own & (y > 0)].all()
        assert drawn.counts[own & (y == 0)].sum() == min(2, np.sum(own & (y == 0)))
        assert (drawn.counts * drawn.row_weight)[own].sum() == pytest.approx(own.sum())


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ([0, 1, 0, 1], None, "needs 'groups'"),
        ([0, -1, 0, 1], "aabb", "from 0 to 31"),
        ([0, 500, 0, 1], "aabb", "has 500"),
        ([0, 1, 0, 1], "abcd", "nothing to rank"),
    ],
)
def test_bad_targets_are_explained(y, groups, message):
    with pytest.raises(DataError, match=message):
        EnsembleRegressor("lambdamart").fit(np.eye(4), y, groups=groups and list(groups))


def test_a_saved_model_predicts_alike(tmp_path):
    X, y, groups = queries(40)
    recipe = evolve(SMALL, loss=LambdaRank(k=3), sampler=["reweight", PerQuery(0.5)], early_stopping=True)
    model = EnsembleRegressor(recipe, random_state=0).fit(X, y, groups=groups)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))
