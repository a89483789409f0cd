import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, PredefinedSplit, TimeSeriesSplit
from sklearn.utils.class_weight import compute_sample_weight

import ensemblekit as ek
from ensemblekit.samplers import Bootstrap
from tests.helpers import outputs


def test_the_best_round_is_what_predicts_and_validation_rows_change_nothing_else(two_classes):
    X, y = two_classes
    stopped = ek.GradientBoostingClassifier(n_estimators=500, learning_rate=0.3).fit(
        X[:300], y[:300], X_val=X[300:] * 1.5, y_val=y[300:]
    )
    losses = stopped.history_["validation_loss"]
    assert stopped.n_estimators_ == losses.argmin() + 1 == len(losses) - 10
    assert losses.min() == pytest.approx(log_loss(y[300:], stopped.predict_proba(X[300:] * 1.5)))
    assert stopped.history_["training_loss"][stopped.n_estimators_ - 1] == pytest.approx(
        log_loss(y[:300], stopped.predict_proba(X[:300]))
    )
    assert "no improvement" in stopped.stop_reason_
    plain = clone(stopped).set_params(n_estimators=stopped.n_estimators_).fit(X[:300], y[:300])
    assert_array_equal(stopped.predict_proba(X), plain.predict_proba(X))


def test_a_scorer_sees_the_users_labels_and_weights(two_classes, rng):
    X, y, weight = two_classes[0], np.array(["no", "yes"])[two_classes[1]], rng.random(100)
    model = ek.AdaBoostClassifier(scoring="roc_auc").fit(
        X[:300], y[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=weight
    )
    assert model.history_["validation_score"].max() == pytest.approx(
        roc_auc_score(y[300:], model.decision_function(X[300:]), sample_weight=weight)
    )


class Spy(ek.Sampler):
    def __init__(self):
        self.seen = []

    def sample(self, sample, context):
        self.seen.append(set(context.side["row"][sample.rows]))
        return sample


def rows_trained_on(amounts, **arguments):
    spy = Spy()
    recipe = ek.Stagewise(learner="stump", loss="squared", sampler=spy, early_stopping=True, n_estimators=1)
    ek.EnsembleRegressor(recipe, cv=arguments.pop("cv", None), random_state=0).fit(
        *amounts, row=np.arange(400), **arguments
    )
    return spy.seen[0]


def test_the_inner_split_follows_cv_and_groups(amounts):
    assert len(rows_trained_on(amounts)) == 360
    assert rows_trained_on(amounts, cv=TimeSeriesSplit(3)) == set(range(300))
    groups = np.array(list("abcdefghijklmnopqrst"))[np.arange(400) % 20]
    for cv in (None, 4, GroupKFold(4)):
        trained = list(rows_trained_on(amounts, cv=cv, groups=groups))
        assert len(trained) == 20 * len(set(groups[trained])) < 400


def test_listed_splits_keep_their_meaning_when_rows_of_weight_zero_are_dropped(amounts):
    weight, cv = np.arange(400) >= 50, PredefinedSplit(np.where(np.arange(400) < 320, -1, 0))
    assert rows_trained_on(amounts, cv=cv, sample_weight=weight) == set(range(50, 320))


def test_a_callback_hears_every_member_and_can_stop_the_fit(amounts):
    for model in (ek.GradientBoostingRegressor(n_estimators=100), ek.RandomForestRegressor()):
        heard = []
        model.set_params(callbacks=[heard.append, lambda now: now.n_members == 7]).fit(*amounts)
        assert [(now.n_members, now.n_estimators) for now in heard] == [(size, 100) for size in range(1, 8)]
        assert (model.n_estimators_, model.stop_reason_) == (7, "a callback asked to stop")


def test_verbose_shows_a_bar_and_silence_is_the_default(amounts, capsys):
    ek.GradientBoostingRegressor(n_estimators=5).fit(*amounts)
    assert capsys.readouterr() == ("", "")
    ek.GradientBoostingRegressor(n_estimators=5, verbose=1).fit(*amounts)
    assert "5/5" in capsys.readouterr().err


MODELS = [
    ek.GradientBoostingClassifier(subsample=0.7, max_features=0.5),
    ek.GradientBoostingRegressor(loss="huber"),
    ek.AdaBoostClassifier(),
    ek.AdaBoostClassifier(resample=True, on_failure="reset"),
    ek.AdaBoostRegressor(),
    ek.RandomForestClassifier(oob_score=True),
    ek.RandomForestRegressor(combine_features=2),
    ek.BaggingClassifier(voting="hard", max_features=0.5),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_warm_start_gives_the_model_of_one_fit(four_classes, amounts, model):
    X, y = four_classes if hasattr(model, "predict_proba") else amounts
    at_once = clone(model).set_params(n_estimators=20, random_state=0).fit(X, y)
    grown = clone(model).set_params(n_estimators=10, random_state=0, warm_start=True).fit(X, y)
    first = grown.members_[0]
    heard = []
    grown.set_params(n_estimators=20, callbacks=[heard.append]).fit(X, y)
    assert [now.n_members for now in heard] == list(range(11, at_once.n_estimators_ + 1))
    assert np.array_equal(grown.members_[0].predict(ek.Features(X)), first.predict(ek.Features(X)))
    assert_array_equal(outputs(grown, X + 0.1), outputs(at_once, X + 0.1))
    assert getattr(grown, "oob_score_", None) == getattr(at_once, "oob_score_", None)
    with pytest.raises(ek.RecipeError, match="can only add"):
        grown.set_params(n_estimators=1).fit(X, y)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_each_stage_is_the_model_of_that_size(four_classes, amounts, model):
    X, y = four_classes if hasattr(model, "predict_proba") else amounts
    full, short = (clone(model).set_params(n_estimators=size, random_state=0).fit(X, y) for size in (8, 3))
    stages = list(getattr(full, "staged_predict_proba", full.staged_predict)(X))
    assert len(stages) == 8
    assert_allclose(stages[2], outputs(short, X), atol=1e-12)
    assert_allclose(stages[-1], outputs(full, X), atol=1e-12)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0}])
def test_class_weights_are_sample_weights(two_classes, class_weight):
    X, y = two_classes[0], two_classes[1] * (np.arange(400) % 3 == 0)
    expected = (
        ek.GradientBoostingClassifier(n_estimators=5).fit(X, y, compute_sample_weight(class_weight, y)).predict_proba(X)
    )
    assert_allclose(
        ek.GradientBoostingClassifier(n_estimators=5, class_weight=class_weight).fit(X, y).predict_proba(X), expected
    )


class RecordedBootstrap(ek.Sampler):
    def __init__(self):
        self.counts = {}

    def sample(self, sample, context):
        drawn = Bootstrap().sample(sample, context)
        self.counts[context.round] = drawn.counts
        return drawn


@pytest.mark.parametrize(
    ("combiner", "combine"),
    [("mean", np.mean), ("weighted_sum", np.mean), ("median", lambda values: np.quantile(values, 0.5, method="lower"))],
)
def test_out_of_bag_predictions_use_only_members_that_lacked_the_row(amounts, combiner, combine):
    X, y = amounts
    sampler, weight = RecordedBootstrap(), np.arange(400) >= 10
    recipe = ek.Parallel(learner="cart", sampler=sampler, combiner=combiner, n_estimators=4)
    model = ek.EnsembleRegressor(recipe, oob_score=True, random_state=0).fit(X, y, weight)
    each = np.array([member.predict(ek.Features(X[10:]))[:, 0] for member in model.members_])
    is_out = np.array([sampler.counts[index] == 0 for index in range(4)])
    expected = np.array([combine(own[out]) if out.any() else np.nan for own, out in zip(each.T, is_out.T, strict=True)])
    assert_allclose(model.oob_prediction_, np.r_[np.full(10, np.nan), expected])
    seen = ~np.isnan(expected)
    assert 0 < (~seen).sum() < 120
    assert model.oob_score_ == pytest.approx(1 - np.mean((expected - y[10:])[seen] ** 2) / y[10:][seen].var())


def test_out_of_bag_scores_do_not_leak_through_groups(rng):
    groups = np.repeat(np.arange(150), 5)
    X, y = rng.normal(size=(150, 4))[groups], rng.integers(0, 2, 150)[groups]
    forest = ek.RandomForestClassifier(30, oob_score=True, random_state=0)
    assert forest.fit(X, y).oob_score_ > 0.95
    assert forest.fit(X, y, groups=groups).oob_score_ < 0.62


def test_class_weights_are_no_part_of_the_out_of_bag_score(two_classes):
    X, y = two_classes
    model = ek.RandomForestClassifier(40, oob_score=True, class_weight={0: 30}, random_state=0).fit(X, y)
    assert model.oob_score_ == pytest.approx(np.mean(model.oob_decision_function_.argmax(axis=1) == y))
