import numpy as np
import pytest
from attrs import evolve

from ensemblekit import DataError, Loss, RecipeError, Stagewise, registry
from ensemblekit.losses import FunctionLoss, Poisson, Squared
from ensemblekit.samplers import Bootstrap
from ensemblekit.steps import Constant, Newton
from ensemblekit.testing import ConformanceError, Problem, check_part, checks_for, make_problem
from tests.processes import run_python


class Doubled(Squared):
    def gradient(self, y, scores, context):
        return 2 * (scores - y)

    def derivatives(self, y, scores, context):
        return scores - y, 1.0


class Costly(Loss):
    scope = "row"

    def value(self, y, scores, context):
        return context.side["cost"][:, None] * (scores - y) ** 2 / 2

    def gradient(self, y, scores, context):
        return context.side["cost"][:, None] * (scores - y)


class Special(Squared):
    gives = frozenset({"scores", "special"})


class NeedsSpecial(Constant):
    @property
    def needs(self):
        return {"loss": "special"}


def test_check_part_lists_every_failure_that_is_not_skipped():
    with pytest.raises(ConformanceError) as failure:
        check_part(Doubled(), skip=["curvature"])
    assert [line.split("'")[1] for line in str(failure.value).splitlines()] == ["gradient", "fast_paths"]


def test_side_data_comes_from_the_callers_problem():
    with pytest.raises(ConformanceError, match="needs 'cost'"):
        check_part(Costly())
    check_part(Costly(), problems=evolve(make_problem(), side={"cost": np.linspace(1, 2, 120)}))


def test_checking_leaves_the_registry_as_it_was():
    before = registry.entries()
    check_part(FunctionLoss(lambda y, scores: scores - y), problems=make_problem(), skip=["pickling"])
    assert registry.entries() == before


def test_a_part_with_unusual_needs_takes_the_callers_recipe():
    with pytest.raises(ConformanceError, match="Pass recipe="):
        check_part(NeedsSpecial())
    recipe = Stagewise(learner="stump", loss=Special(), step=NeedsSpecial(), n_estimators=3)
    check_part(NeedsSpecial(), recipe=recipe, problems=make_problem(), skip=["saving"])


def test_a_given_problem_that_does_not_suit_is_not_passed_over():
    with pytest.raises(ConformanceError, match="needs 'regression'"):
        check_part(Poisson(), problems=[make_problem(), make_problem(2)])


@pytest.mark.parametrize(
    ("part", "options", "message"),
    [(Squared, {}, "not a part"), ("squared", {}, "kind="), (Squared(), {"skip": ["gradiant"]}, "The checks are")],
)
def test_wrong_arguments(part, options, message):
    with pytest.raises(RecipeError, match=message):
        checks_for(part, **options)


@pytest.mark.parametrize("options", [{"n_classes": 2}, {"weight": [1, 0]}, {"side": {"groups": [1]}}])
def test_wrong_problems(options):
    with pytest.raises(DataError):
        Problem([[0], [1]], [0, 2], **options)


def test_a_problem_builds_what_parts_receive():
    problem = Problem([[0], [0], [1], [1]], [1, 3, 10, 20], weight=[1, 1, 3, 1])
    assert Bootstrap().sample(problem.sample(), problem.context(seed=1)).counts.sum() == 4
    assert problem.sample("squared").weighted_response[:, 0].tolist() == [1, 3, 30, 20]
    move = Newton().take(problem.round("squared", learning_rate=0.5), problem.context())
    assert move.weight == 0.5
    np.testing.assert_allclose(move.member.predict(problem.features())[:, 0], [2, 2, 12.5, 12.5])


def test_the_pytest_plugin_does_not_import_ensemblekit():
    assert (
        run_python("-c", "import sys, pytest_ensemblekit; print({'ensemblekit', 'numpy'} & {*sys.modules})") == "set()"
    )


def test_the_checks_do_not_import_pytest():
    assert run_python("-c", "import sys, ensemblekit.testing; print('pytest' in sys.modules)") == "False"
