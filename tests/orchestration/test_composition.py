import ast
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve, frozen
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import ensemblekit as ek
from ensemblekit import Parallel, Stagewise, registry
from ensemblekit.criteria import SquaredError
from ensemblekit.data.binning import Binning
from ensemblekit.learners import Cart, PerOutput
from ensemblekit.steps import Newton
from tests.helpers import outputs

ADABOOST = Stagewise(
    learner="stump",
    loss="exponential",
    sampler="reweight",
    step="line_search",
    output="label",
    init="zero",
    n_estimators=20,
)
BOOSTED_TREE = Cart(max_leaf_nodes=31, min_samples_leaf=20)
GBDT = Stagewise(
    learner=BOOSTED_TREE, loss="squared", sampler="reweight", step="newton", learning_rate=0.1, n_estimators=20
)
BAGGING = Parallel(learner="cart", sampler="bootstrap", combiner="mean", n_estimators=20)


@pytest.mark.parametrize(
    ("preset", "recipe", "data"),
    [
        (ek.AdaBoostClassifier(), ADABOOST, "two_classes"),
        (ek.AdaBoostClassifier(), ADABOOST, "four_classes"),
        (ek.AdaBoostClassifier(resample=True), evolve(ADABOOST, sampler=["reweight", "bootstrap"]), "two_classes"),
        (ek.AdaBoostClassifier(algorithm="real"), evolve(ADABOOST, output="value", step="per_leaf"), "two_classes"),
        (ek.AdaBoostClassifier(algorithm="gentle"), evolve(ADABOOST, output="value", step="newton"), "four_classes"),
        (
            ek.AdaBoostRegressor(),
            Stagewise(
                learner=Cart(max_depth=3),
                loss="weighted_squared",
                sampler=["reweight", "bootstrap"],
                step="drucker",
                combiner="median",
                n_estimators=20,
            ),
            "amounts",
        ),
        (ek.GradientBoostingRegressor(), GBDT, "amounts"),
        (
            ek.GradientBoostingClassifier(l2_regularization=0, max_step=None),
            evolve(GBDT, loss="logistic"),
            "two_classes",
        ),
        (
            ek.GradientBoostingClassifier(),
            evolve(
                GBDT,
                loss="logistic",
                learner=PerOutput(evolve(BOOSTED_TREE, criterion=SquaredError(l2_regularization=1))),
                step=Newton(l2_regularization=1, max_step=2),
            ),
            "four_classes",
        ),
        (ek.GradientBoostingClassifier(method="friedman"), evolve(GBDT, loss="logistic", sampler=None), "two_classes"),
        (
            ek.GradientBoostingRegressor(loss="absolute_error"),
            evolve(GBDT, loss="absolute", sampler=None, step="per_leaf"),
            "amounts",
        ),
        (ek.BaggingClassifier(), BAGGING, "four_classes"),
        (ek.BaggingRegressor(max_features=0.5), evolve(BAGGING, sampler=["bootstrap", "subspace"]), "amounts"),
        (ek.RandomForestClassifier(), evolve(BAGGING, learner=Cart(max_features="sqrt")), "four_classes"),
        (
            ek.RandomForestClassifier(max_features="log2+1", voting="hard"),
            evolve(BAGGING, learner=Cart(max_features="log2+1"), combiner="vote"),
            "two_classes",
        ),
        (ek.RandomForestRegressor(), BAGGING, "amounts"),
        (ek.ExtraTreesRegressor(), evolve(BAGGING, learner=Cart(splitter="random"), sampler=None), "amounts"),
    ],
    ids=lambda value: repr(value) if hasattr(value, "build_recipe") else "",
)
def test_a_preset_is_its_hand_composed_recipe(request, preset, recipe, data):
    X, y = request.getfixturevalue(data)
    generic = ek.EnsembleRegressor if data == "amounts" else ek.EnsembleClassifier
    expected = outputs(preset.set_params(n_estimators=20, random_state=3).fit(X, y), X + 0.1)
    for own in (recipe, preset.recipe_):
        assert_array_equal(outputs(generic(own, random_state=3).fit(X, y), X + 0.1), expected)


def test_no_orchestrator_names_an_algorithm_or_a_part():
    with registry.isolated():
        entries = [entry for entry in registry.entries() if entry.kind != "member"]
    names = {entry.name for entry in entries} | {getattr(entry.provider, "__name__", "") for entry in entries}
    for path in Path(ek.orchestration.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        classes = {node.id for node in nodes if isinstance(node, ast.Name) and node.id[0].isupper()}
        assert (texts | classes) & names <= {"constant", ""}, path  # init="constant" is no step


class LogCosh(ek.Loss):
    def gradient(self, y, scores, context):
        return np.tanh(scores - y)


@frozen
class Recent(ek.Sampler):
    """Draws later rows more often."""

    half_life: float = 100

    def sample(self, sample, context):
        chance = 0.5 ** ((context.side["day"].max() - context.side["day"][sample.rows]) / self.half_life)
        return sample.with_rows(context.rng.choice(sample.rows, len(sample.rows), p=chance / chance.sum()))


@pytest.mark.parametrize(
    ("sampler", "step"), [(None, "per_leaf"), (None, "line_search"), (None, "constant"), ("subsample", "per_leaf")]
)
def test_a_numpy_loss_with_only_a_gradient_resists_outliers(amounts, sampler, step):
    X, y = amounts
    spoilt = np.where(np.arange(len(y)) % 20 == 0, y + 500, y)

    def error(loss):
        recipe = Stagewise(
            learner=Cart(max_depth=3, min_samples_leaf=10),
            loss=loss,
            sampler=sampler,
            step=step,
            learning_rate=0.3,
            n_estimators=40,
        )
        return np.abs(ek.EnsembleRegressor(recipe, random_state=0).fit(X, spoilt).predict(X) - y).mean()

    assert error(LogCosh()) < 1.5 < 10 < error("squared")


@pytest.mark.parametrize("data", ["two_classes", "four_classes"])
@pytest.mark.parametrize("step", ["newton", "per_leaf", "line_search"])
def test_everything_follows_from_a_gradient_as_it_does_for_the_built_in(request, rng, data, step):
    class OwnLogistic(ek.Loss):
        def gradient(self, y, scores, context):
            if scores.shape[1] == 1:
                return 1 / (1 + np.exp(-scores)) - y
            return np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True) - (y == np.arange(scores.shape[1]))

    X, y = request.getfixturevalue(data)
    weight, recipe = (
        rng.random(len(y)) * (1 + y),
        Stagewise(learner="stump", loss="logistic", step=step, learning_rate=0.3, n_estimators=5),
    )
    expected = ek.EnsembleClassifier(recipe).fit(X, y, weight).predict_proba(X)
    rate = 0.3 * (3 / 4 if (data, step) == ("four_classes", "newton") else 1)  # Friedman's factor
    found = (
        ek.EnsembleClassifier(evolve(recipe, loss=OwnLogistic(), learning_rate=rate)).fit(X, y, weight).predict_proba(X)
    )
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    "recipe",
    [
        Parallel(learner=Cart(min_samples_leaf=20), sampler=Recent(), n_estimators=10),
        Stagewise(learner="stump", loss="squared", sampler=Recent(), step="newton", learning_rate=0.3, n_estimators=30),
        Parallel(
            learner=Parallel(learner=Cart(min_samples_leaf=20), sampler=Recent(), n_estimators=3),
            sampler="subsample",
            n_estimators=3,
        ),
    ],
    ids=["parallel", "stagewise", "nested"],
)
def test_a_numpy_sampler_reads_side_data(rng, recipe):
    X, day = rng.normal(size=(2000, 1)), rng.permutation(2000)
    y = np.sign(X[:, 0]) * np.where(day > 1400, 1, -1)
    model = ek.EnsembleRegressor(recipe, random_state=0)
    assert model.fit(X, y, day=day).predict([[1.0]]) > 0.8
    with pytest.raises(ek.DataError, match=r"fit\(X, y, day=\.\.\.\)"):
        model.fit(X, y)


@pytest.mark.parametrize(
    "recipe",
    [
        Parallel(learner=ADABOOST, sampler=["bootstrap", "subspace"], n_estimators=10),
        Stagewise(learner=evolve(BAGGING, learner=Cart(max_depth=3), n_estimators=3), loss="logistic", n_estimators=10),
        evolve(ADABOOST, learner=evolve(BAGGING, learner=Cart(max_depth=2), n_estimators=3)),
        Parallel(learner=[ADABOOST, "random_forest", LogisticRegression()], combiner="stack"),
        Parallel(learner=evolve(GBDT, loss="logistic", early_stopping=True), sampler="folds", n_estimators=5),
    ],
    ids=["bagged AdaBoost", "boosted bags", "AdaBoost of bags", "stack", "folds"],
)
def test_recipes_nest_and_share_one_binning(two_classes, monkeypatch, recipe):
    calls, learn = [], Binning.learn
    monkeypatch.setattr(Binning, "learn", lambda *arguments: calls.append(1) or learn(*arguments))
    X, y = two_classes
    assert ek.EnsembleClassifier(recipe, random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.7
    assert len(calls) == 1


def shuffled_combinations(options, rng):
    everything = list(product(*options.values()))
    return [dict(zip(options, everything[index], strict=True)) for index in rng.permutation(len(everything))]


@pytest.mark.parametrize("task", ["two_classes", "four_classes", "amounts"])
@pytest.mark.parametrize("orchestrator", [Stagewise, Parallel])
def test_every_pair_of_parts_runs_or_is_refused_with_a_reason(request, rng, task, orchestrator):
    """A pair that can run at all is also tried in a combination that runs."""
    X, y = (values[:80] for values in request.getfixturevalue(task))
    generic = ek.EnsembleRegressor if task == "amounts" else ek.EnsembleClassifier
    with registry.isolated():
        distinct = {
            kind: list({repr(entry.create()): entry.name for entry in registry.entries(kind)}.values())
            for kind in ("loss", "sampler", "step", "combiner")
        }
    small = evolve(BAGGING, learner="stump", n_estimators=2)
    options = {
        "learner": [
            "stump",
            "cart",
            "per_output",
            Cart(criterion="entropy"),
            Ridge(),
            LogisticRegression(),
            KNeighborsRegressor(2),
            small,
        ],
        "sampler": [
            None,
            *distinct["sampler"],
            ("reweight", "bootstrap"),
            ("subsample", "reweight"),
            ("reweight", "goss"),
        ],
        "combiner": distinct["combiner"],
    }
    if orchestrator is Stagewise:
        options |= {"loss": distinct["loss"], "step": distinct["step"], "output": ["value", "label"]}
    met, ran = set(), set()
    for choice in shuffled_combinations(options, rng):
        pairs = set(combinations([(kind, id(part)) for kind, part in choice.items()], 2))
        if pairs <= met and (pairs <= ran or not fits_together(orchestrator, choice, task)):
            continue
        met |= pairs
        model = generic(orchestrator(**choice, n_estimators=3), random_state=0, cv=2, n_jobs=1)
        try:
            model.fit(X, y, groups=np.arange(80) // 4)
        except ek.RecipeError as refusal:
            assert not fits_together(orchestrator, choice, task), (choice, refusal)  # noqa: PT017
            continue
        except ek.DataError as failure:
            assert "no better than chance" in str(failure), choice  # noqa: PT017
        else:
            assert np.isfinite(outputs(model, X)).all(), choice
            assert model.n_estimators_ == 3 or model.stop_reason_ or choice["combiner"] == "blend", choice
        assert fits_together(orchestrator, choice, task), choice
        ran |= pairs
    assert len(ran) > len(met) / 3


def fits_together(orchestrator, choice, task):
    """The rules of composition, written out apart from the parts' own declarations."""
    samplers = choice["sampler"] if isinstance(choice["sampler"], tuple) else (choice["sampler"],)
    has_classes, learner = task != "amounts", choice["learner"]
    wants_labels = isinstance(learner, LogisticRegression) or getattr(learner, "criterion", None) == "entropy"
    if not has_classes and {"stratified", "balance"} & set(samplers):
        return False
    if choice["combiner"] == "blend" and choice["sampler"] is None:
        return False
    if orchestrator is Parallel:
        return not {"reweight", "goss"} & set(samplers) and (
            has_classes or not (wants_labels or choice["combiner"] == "vote")
        )
    loss, step, is_label = choice["loss"], choice["step"], choice["output"] == "label"
    is_r2 = loss == "weighted_squared"
    return not (
        choice["combiner"] in ("vote", "stack", "blend")
        or has_classes != (loss in ("log_loss", "exponential"))
        or (is_label and not has_classes)
        or (wants_labels and not is_label)
        or (step in ("newton", "per_leaf") and (is_label or not isinstance(learner, str | Cart)))
        or ((step == "newton" or "reweight" in samplers) and loss in ("absolute_error", "huber", "quantile"))
        or is_r2 != (step == "drucker")
        or (is_r2 and ("reweight" not in samplers or "goss" in samplers or choice["combiner"] == "weighted_sum"))
    )
