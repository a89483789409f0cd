import attrs
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ensemblekit as ek
from ensemblekit.losses import FunctionLoss
from tests.storage.editing import Edit

LOG_COSH = FunctionLoss(lambda y, scores: np.tanh(scores - y))


@attrs.frozen(eq=False)
class Slope(ek.Member):
    column: int = attrs.field(validator=attrs.validators.ge(0))
    slopes: np.ndarray

    def predict(self, features):
        return features.values[:, [self.column]] * self.slopes


@attrs.frozen(repr=False)
class OneColumn(ek.Learner):
    column: int = 0
    note: str | None = "plain"

    def fit(self, sample, context):
        x = sample.features.values[:, self.column]
        return Slope(self.column, x @ sample.response / (x @ x))


class Plugin:
    @ek.hookimpl
    def ensemblekit_learners(self):
        return {"one_column": OneColumn, "nth_column": lambda n=1: OneColumn(n - 1)}

    @ek.hookimpl
    def ensemblekit_losses(self):
        return {"log_cosh": LOG_COSH}

    @ek.hookimpl
    def ensemblekit_members(self):
        return {"slope": Slope}


@pytest.fixture
def plugin():
    with ek.registry.isolated():
        ek.registry.register(Plugin(), "ensemblekit-slopes")
        yield


def boosted(learner=None, loss=LOG_COSH):
    return ek.EnsembleRegressor(
        ek.Stagewise(learner=learner or OneColumn(3), loss=loss, step="constant", n_estimators=3)
    )


def test_plugin_parts_and_members_are_saved_and_validate_themselves(plugin, reloaded, path, amounts):
    model = boosted().fit(*amounts)
    loaded = reloaded(model)
    assert loaded.recipe_ == model.recipe_
    assert_array_equal(loaded.predict(amounts[0]), model.predict(amounts[0]))
    edit = Edit(path)
    edit.fields("slope")["column"] = -1
    with pytest.raises(ek.ModelFileError, match="'column' must be >= 0"):
        ek.load(edit.write(path))


def test_a_missing_plugin_is_named(plugin, path, amounts):
    ek.save(boosted("stump", "log_cosh").fit(*amounts), path)
    with ek.registry.isolated(), pytest.raises(ek.ModelFileError, match="needs the plugin ensemblekit-slopes"):
        ek.load(path)


def test_unregistered_parts_are_refused_with_the_hook_to_use(path, amounts):
    with pytest.raises(ek.ModelFileError, match=r"OneColumn.*ensemblekit_learners.*pickle"):
        ek.save(boosted().fit(*amounts), path)
    with pytest.raises(ek.RecipeError, match=r"At loss: .*ensemblekit_losses"):
        ek.recipe_to_data(boosted("stump").recipe)


@pytest.mark.parametrize("note", [None, "none", {"text": 1}, {"pairs": None}])
def test_plugin_parts_in_toml(plugin, note):
    recipe = boosted(OneColumn(2, note)).recipe
    assert ek.recipe_from_toml(ek.recipe_to_toml(recipe)) == recipe


def test_a_registered_function_takes_its_own_parameters(plugin):
    assert ek.recipe_from_data({"name": "bagging", "learner": {"name": "nth_column", "n": 3}}).learner == OneColumn(2)
