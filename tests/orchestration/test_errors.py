import numpy as np
import pytest
from attrs import evolve
from sklearn.linear_model import LogisticRegression, Ridge

import ensemblekit as ek
from ensemblekit import Parallel, Stagewise
from ensemblekit.learners import Cart
from ensemblekit.losses import FunctionLoss
from ensemblekit.samplers import Bootstrap


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Stagewise(learner="stmp", loss="logistic"), "no learner named 'stmp'. Did you mean 'stump'"),
        (lambda: Parallel(learner="cart", sampler="vote"), "'vote' is a combiner"),
        (lambda: "adabost", "Did you mean 'adaboost'"),
        (lambda: Cart(), "not a recipe. Put it in Stagewise"),
        (lambda: Parallel(learner=Cart), r"not a class. Write Cart\(\)"),
        (lambda: Stagewise(learner="cart", loss=Bootstrap()), "can't be the loss: it is a sampler"),
        (lambda: Parallel(learner=Cart(max_depth=0)), "max_depth must be an integer of at least 1 or None, not 0"),
        (lambda: Parallel(learner=Cart(max_features="sqr")), "'sqrt' or 'log2'"),
        (
            lambda: Stagewise(learner="cart", loss="logistic", learning_rate=-1),
            "learning_rate must be a number above 0",
        ),
        (
            lambda: Stagewise(learner=Ridge(), loss="logistic", step="per_leaf"),
            "'per_leaf'.*'leaves'.*Ridge.*Use the learner 'cart'",
        ),
        (lambda: Parallel(learner="cart", sampler="reweight"), "'reweight'.*has no loss.*'bootstrap'"),
        (lambda: Stagewise(learner="cart", loss="squared"), "'squared'.*2 classes.*Use the loss 'logistic'"),
        (lambda: Stagewise(learner=LogisticRegression(), loss="logistic"), "LogisticRegression.*output='label'"),
        (lambda: Stagewise(learner="cart", loss="logistic", combiner="vote"), "'vote'.*'weighted_sum'"),
        (lambda: Parallel(learner=["cart", Stagewise(learner="cart", loss="huber")]), "'huber'.*'regression'"),
    ],
)
def test_a_wrong_recipe_is_refused_before_training_with_a_remedy(two_classes, make, message):
    rounds = []
    with pytest.raises(ek.RecipeError, match=message):
        ek.EnsembleClassifier(make(), callbacks=[rounds.append]).fit(*two_classes)
    assert not rounds


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ek.RandomForestClassifier(n_jobs=0), "n_jobs must be"),
        (ek.RandomForestClassifier(n_estimators=0), "n_estimators must be"),
        (ek.RandomForestClassifier(bootstrap=False, oob_score=True), "oob_score needs"),
        (ek.RandomForestClassifier(class_weight={"a": 2}), "class_weight names"),
        (ek.RandomForestClassifier(random_state="x"), "random_state must be"),
        (ek.GradientBoostingClassifier(method="newtn"), "'newton' or 'friedman'"),
        (ek.GradientBoostingClassifier(subsample=2), "subsample must be"),
        (ek.GradientBoostingClassifier(scoring="acuracy", early_stopping=True), "acuracy"),
        (ek.GradientBoostingClassifier(monotonic_cst=[1]), "each of the 8 columns"),
        (ek.VotingClassifier([("a", "cart"), ("a", "stump")]), "Names must differ"),
        (ek.EnsembleClassifier("bagging", offset=0), "needs a Stagewise recipe"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_parameter_is_named(two_classes, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*two_classes)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sample_weights", "Did you mean 'sample_weight'"),
        ("eval_set", "Pass X_val"),
        ("x_val", "'X_val'"),
        ("init_score", "a column of X"),
    ],
)
def test_a_misspelt_argument_of_fit_is_not_taken_for_side_data(amounts, name, message):
    with pytest.raises(ek.DataError, match=message):
        ek.GradientBoostingRegressor().fit(*amounts, **{name: amounts[1]})


def faulty(contract, **methods):
    return type("Faulty", (contract,), methods)()


def faulty_learner(predict):
    return faulty(ek.Learner, fit=lambda self, sample, context: faulty(ek.Member, predict=predict))


class FaultyLeaves(ek.LeafMember):
    values = np.zeros((2, 1))

    def leaves(self, features):
        return np.full(len(features), 7)

    def with_values(self, values):
        return self


@pytest.mark.parametrize(
    "parts",
    [
        {"loss": faulty(ek.Loss, gradient=lambda self, y, scores, context: scores * np.nan)},
        {"loss": faulty(ek.Loss, gradient=lambda self, y, scores, context: scores * np.nan), "init": "zero"},
        {"loss": faulty(ek.Loss, gradient=lambda self, y, scores, context: scores - y.T)},
        {
            "loss": faulty(ek.Loss, gradient=lambda self, y, s, c: s - y, curvature=lambda self, y, s, c: y[:5]),
            "step": "newton",
        },
        {
            "loss": faulty(ek.Loss, gradient=lambda self, y, s, c: s - y, best_shift=lambda *_: np.zeros(99)),
            "step": "per_leaf",
            "init": "zero",
        },
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.with_rows([0, 10**6]))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.with_rows([-1]))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.with_rows([]))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.with_columns([99]))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.scaled(sample.target * np.nan))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: evolve(sample, counts=np.ones(3, int)))},
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: evolve(sample, weight=-sample.weight))},
        {
            "sampler": faulty(
                ek.Sampler, sample=lambda self, sample, context: evolve(sample, descent=sample.descent * np.nan)
            )
        },
        {"sampler": faulty(ek.Sampler, sample=lambda self, sample, context: sample.rows)},
        {"learner": faulty(ek.Learner, fit=lambda self, sample, context: None)},
        {"learner": faulty_learner(lambda self, features: np.full(len(features), np.nan))},
        {"learner": faulty_learner(lambda self, features: np.zeros((3, 1)))},
        {"learner": faulty(ek.Learner, fit=lambda *_: FaultyLeaves(), gives=frozenset({"leaves"})), "step": "newton"},
        {"step": faulty(ek.Step, take=lambda self, round, context: ek.Move(round.member, np.inf))},
        {
            "step": faulty(
                ek.Step, take=lambda self, round, context: ek.Move(round.member.with_values(np.zeros((1, 1))), 1.0)
            )
        },
        {"combiner": faulty(ek.Combiner, combine=lambda self, outputs, weights: outputs)},
    ],
    ids=lambda parts: next(iter(parts)),
)
def test_a_part_that_breaks_its_contract_is_named(amounts, parts):
    recipe = Stagewise(**{"learner": "stump", "loss": "squared", "step": "constant", "n_estimators": 3, **parts})
    with pytest.raises(ValueError, match="Faulty"):
        ek.EnsembleRegressor(recipe).fit(*amounts).predict(amounts[0])


def test_early_stopping_needs_a_value_or_a_scorer(amounts):
    loss = FunctionLoss(lambda y, scores: scores - y)
    with pytest.raises(ek.RecipeError, match="no `value` method"):
        ek.GradientBoostingRegressor(loss=loss, early_stopping=True).fit(*amounts)
    assert (
        ek.GradientBoostingRegressor(loss=loss, early_stopping=True, scoring="r2").fit(*amounts).score(*amounts) > 0.8
    )


def test_recipes_nest_up_to_a_limit(amounts):
    recipe = "stump"
    for _ in range(16):
        recipe = Parallel(learner=[recipe])
    assert ek.EnsembleRegressor(recipe).fit(*amounts).score(*amounts) > 0.2
    with pytest.raises(ek.RecipeError, match="at most 16 deep"):
        Stagewise(learner=recipe, loss="squared")


def test_side_data_that_no_part_reads_is_pointed_out(amounts):
    with pytest.warns(UserWarning, match="No part of this recipe read .'exposure'"):
        ek.GradientBoostingRegressor(n_estimators=2).fit(*amounts, exposure=amounts[1])
