import numpy as np
import pytest
from attrs import evolve
from ensemblekit_imbalance import BalancedBootstrap, Focal, Hellinger
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV

from ensemblekit import EnsembleClassifier, EnsembleRegressor, Parallel, RecipeError, Stagewise, load, registry, save
from ensemblekit.learners import Stump
from ensemblekit.losses import Logistic
from ensemblekit.testing import Problem

X, y = make_classification(6000, 8, n_informative=5, weights=[0.95], class_sep=0.8, random_state=0)
TRAIN, TEST = slice(2000), slice(2000, None)
RECIPES = ["balanced_forest", "rusboost", "easy_ensemble"]
THREE_CLASSES = Problem(np.zeros((127, 1)), np.repeat([0, 1, 2], [100, 7, 20]), n_classes=3)


def balanced_accuracy(model):
    return balanced_accuracy_score(y[TEST], model.fit(X[TRAIN], y[TRAIN]).predict(X[TEST]))


@pytest.mark.parametrize(("ratio", "expected"), [(1, [7, 7, 7]), (2, [14, 7, 14]), (4, [28, 7, 20])])
@pytest.mark.parametrize("replace", [True, False])
def test_draws_follow_the_rarest_class(ratio, expected, replace):
    drawn = BalancedBootstrap(ratio=ratio, replace=replace).sample(THREE_CLASSES.sample(), THREE_CLASSES.context())
    assert np.bincount(drawn.target, drawn.counts).tolist() == expected
    assert (drawn.counts.max() > 1) == replace


def test_draws_stay_within_an_earlier_bag_that_lacks_a_class():
    earlier = THREE_CLASSES.sample().with_rows([*range(10), 110, 111, 111])
    drawn = BalancedBootstrap().sample(earlier, THREE_CLASSES.context())
    assert np.bincount(drawn.target, drawn.counts).tolist() == [3, 0, 3]
    assert set(drawn.rows) <= set(earlier.rows)


def labels_and_scores(n_classes):
    rng = np.random.default_rng(0)
    return rng.integers(n_classes, size=(200, 1)), rng.normal(0, 2, (200, 1 if n_classes == 2 else n_classes))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("gamma", [0.5, 2, 5])
def test_focal_loss_is_the_published_formula_and_its_curvature_a_bound(n_classes, gamma):
    (labels, scores), loss = labels_and_scores(n_classes), Focal(gamma)
    right = softmax(scores * [0, 1] if n_classes == 2 else scores, axis=1)[np.arange(200), labels[:, 0]]
    np.testing.assert_allclose(loss.value(labels, scores, None), -((1 - right) ** gamma) * np.log(right))
    nudge = 1e-5 * np.eye(scores.shape[1])[0]
    second = (loss.gradient(labels, scores + nudge, None) - loss.gradient(labels, scores - nudge, None)) / 2e-5
    assert np.all(loss.curvature(labels, scores, None)[:, 0] >= second[:, 0] - 1e-7)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_focal_loss_without_focus_is_log_loss(n_classes):
    arguments = *labels_and_scores(n_classes), None
    np.testing.assert_allclose(Focal(0).derivatives(*arguments), Logistic().derivatives(*arguments), atol=1e-12)


@pytest.mark.parametrize("gamma", [0, 0.3, 2])
def test_focal_loss_is_finite_for_certain_rows(gamma):
    gradient, curvature = Focal(gamma).derivatives(np.ones((2, 1), int), np.array([[-900.0], [900.0]]), None)
    np.testing.assert_allclose(gradient[:, 0], [-1, 0])
    assert np.all((curvature > 0) & (curvature < 1))


def test_boosting_with_focal_loss_matches_log_loss_in_accuracy():
    boosting = evolve(registry.resolve("recipe", "gbdt_classifier"), n_estimators=40)
    focal, plain = (
        balanced_accuracy(EnsembleClassifier(evolve(boosting, loss=loss))) for loss in ("focal", "logistic")
    )
    assert focal > plain - 0.03


def squared_overlap(is_left, is_rare):
    rare, common = (np.array([is_left[own].mean(), 1 - is_left[own].mean()]) for own in (is_rare, ~is_rare))
    return np.sqrt(rare * common).sum() ** 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_hellinger_stump_takes_the_cut_that_a_full_search_finds(n_classes):
    rng = np.random.default_rng(1)
    labels = rng.choice(n_classes, 300, p=[0.9, 0.1] if n_classes == 2 else [0.7, 0.2, 0.1])
    table = (rng.normal(size=(300, 3)) + labels[:, None] * [0.5, 1, 0.2]).round(1)
    cuts = [column <= cut for column in table.T for cut in np.unique(column)[:-1]]
    best = min(cuts, key=lambda is_left: sum(squared_overlap(is_left, labels == k) for k in range(n_classes)))
    model = EnsembleClassifier(Parallel(learner=Stump(criterion="hellinger"), n_estimators=1)).fit(table, labels)
    shares = model.predict_proba(table)[:, 0]
    np.testing.assert_array_equal(shares == shares[best][0], best)


def test_hellinger_distance_ignores_class_sizes():
    per_weight = [Hellinger.gain(1 + 8 * k, (1, 8 * k), 10 + 10 * k, (10, 10 * k), ()) / (10 + 10 * k) for k in (1, 50)]
    assert per_weight == pytest.approx([1 - np.sqrt(0.1 * 0.8) - np.sqrt(0.9 * 0.2)] * 2)


@pytest.mark.parametrize(
    ("name", "plain"), [("balanced_forest", "random_forest"), ("rusboost", "adaboost"), ("easy_ensemble", "adaboost")]
)
def test_recipes_find_the_rare_class_better_than_plain_ones(name, plain):
    ours, unbalanced = (balanced_accuracy(EnsembleClassifier(recipe, random_state=0)) for recipe in (name, plain))
    assert ours > unbalanced + 0.05


def test_rusboost_outlasts_a_first_member_that_is_wrong_on_most_rows():
    noise = np.random.default_rng(0).normal(size=(400, 2))
    sizes = {EnsembleClassifier("rusboost", random_state=seed).fit(noise, y[:400]).n_estimators_ for seed in range(5)}
    assert sizes == {50}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_refuse_regression(name):
    with pytest.raises(RecipeError, match="classification"):
        EnsembleRegressor(name).fit(X[:50], X[:50, 0])


def test_plugin_parts_work_in_a_grid_search_across_processes():
    recipe = Parallel(learner=Stump(criterion="hellinger"), sampler="balanced_bootstrap", n_estimators=10)
    grid = {"recipe__sampler__ratio": [20, 1]}
    search = GridSearchCV(EnsembleClassifier(recipe, random_state=0), grid, scoring="balanced_accuracy", cv=2, n_jobs=2)
    assert search.fit(X[TRAIN], y[TRAIN]).best_params_ == {"recipe__sampler__ratio": 1}


@pytest.mark.parametrize(
    "recipe", [*RECIPES, Stagewise(learner="stump", loss=Focal(1.5)), Parallel(learner=Stump(criterion=Hellinger()))]
)
def test_a_saved_model_predicts_alike(recipe, tmp_path):
    model = EnsembleClassifier(recipe, random_state=0).set_params(recipe__n_estimators=3).fit(X[TRAIN], y[TRAIN])
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
