import json
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import ensemblekit as ek
from ensemblekit.learners import Cart, Stump
from ensemblekit.samplers import Bootstrap, Folds, Subspace
from tests.helpers import RECIPE_NAMES

TYPED = """
name = "parallel"
n_estimators = 5
sampler = ["bootstrap", { name = "subspace", max_features = 0.8 }]

[learner]
name = "stagewise"
loss = "squared"
learner = { name = "cart", max_bins = "none", monotonic_cst = { age = 1 } }
early_stopping = { n_iter_no_change = 3 }
"""


def test_a_typed_recipe():
    inner = ek.Stagewise(
        learner=Cart(max_bins=None, monotonic_cst={"age": 1}),
        loss="squared",
        early_stopping=ek.EarlyStopping(n_iter_no_change=3),
    )
    expected = ek.Parallel(learner=inner, sampler=["bootstrap", Subspace(0.8)], n_estimators=5)
    assert ek.recipe_from_toml(TYPED) == ek.recipe_from_toml(TYPED.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    "recipe",
    [
        *RECIPE_NAMES,
        ek.Parallel(learner=[Stump(max_depth=None), "adaboost", Cart(monotonic_cst={0: 1})], sampler=Bootstrap(1)),
        ek.Parallel(learner="cart", sampler=Folds(KFold(3, shuffle=True, random_state=1))),
        ek.Stagewise(learner="stump", loss="squared", early_stopping=ek.EarlyStopping()),
    ],
)
def test_round_trips(recipe):
    expected = repr(ek.registry.resolve("recipe", recipe))
    assert repr(ek.recipe_from_data(json.loads(json.dumps(ek.recipe_to_data(recipe))))) == expected
    assert repr(ek.recipe_from_toml(ek.recipe_to_toml(recipe))) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"bootstrap"', '"bootstap"', r"At sampler\[0\]: .*Did you mean 'bootstrap'"),
        ('"bootstrap"', "3", r"At sampler\[0\]: A sampler is a name"),
        ("max_bins", "max_bin", r"At learner.learner: .*Did you mean 'max_bins'"),
        ("0.8", '"0.8"', r"At sampler\[1\]: .*max_features must be"),
        ('loss = "squared"', "", r"At learner: .*'loss'"),
        ('name = "cart", ', "", r"At learner.learner: .*needs the key 'name'"),
        ('name = "parallel"', "", "key 'name' at its top level"),
        ('"parallel"', "parallel", "line 2"),
    ],
)
def test_errors_name_the_key(old, new, message):
    with pytest.raises(ek.RecipeError, match=message):
        ek.recipe_from_toml(TYPED.replace(old, new))


@pytest.mark.parametrize("path", ["recipe.toml", Path("recipe.toml")])
def test_a_path_is_not_text(path):
    with pytest.raises(ek.RecipeError, match="read_text"):
        ek.recipe_from_toml(path)


def test_an_estimator_is_not_data():
    with pytest.raises(ek.RecipeError, match=r"At learner: Ridge.*pickle"):
        ek.recipe_to_data(ek.Parallel(learner=Ridge()))
