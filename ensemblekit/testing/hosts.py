"""Choosing problems that suit a part, and a recipe to put it in."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import evolve

from ensemblekit.contracts import RecipeError, Task
from ensemblekit.learners import Cart, PerOutput
from ensemblekit.losses import Logistic, Squared
from ensemblekit.orchestration import Recipe, Stagewise
from ensemblekit.orchestration.compatibility import task_setting
from ensemblekit.recipes import ADABOOST, BAGGING, ensemblekit_recipes
from ensemblekit.samplers import Reweight
from ensemblekit.steps import LineSearch
from ensemblekit.testing.case import Case, require
from ensemblekit.testing.problem import Problem, make_problem

N_MEMBERS = 4


def cases_for(part: Any, problems: Sequence[Problem] | None, recipe: Recipe | None) -> list[Case]:
    """A case for each of the caller's problems, or else for each standard one that the part is fit for."""
    cases, refusals = [], []
    for problem in problems or _standard_problems(part):
        try:
            cases.append(Case(part, problem, _first_fit([recipe] if recipe else _hosts(part, problem.task), problem)))
        except RecipeError as error:
            refusals.append(str(error))
    require(
        cases and not (problems and refusals),
        f"no recipe and problem meet its needs, {dict(part.needs)}. Pass recipe= or problems=. "
        + "".join(refusals[:1]),
    )
    return cases


def _standard_problems(part: Any) -> list[Problem]:
    problems = [make_problem(), make_problem(n_targets=2), make_problem(n_classes=2), make_problem(n_classes=3)]
    return [problem for problem in problems if part.needs.get("task") in {None, *task_setting(problem.task).gives}]


def _first_fit(recipes: Iterable[Recipe], problem: Problem) -> Recipe:
    refusals = []
    for recipe in recipes:
        try:
            recipe.prepare(problem.features(), problem.context())
        except RecipeError as error:
            refusals.append(error)
        else:
            return recipe
    raise refusals[0]


def _hosts(part: Any, task: Task) -> Iterator[Recipe]:
    if isinstance(part, Recipe):
        yield part
        return
    tree = Cart(max_depth=2)
    loss = Logistic() if task.n_classes else Squared()
    boosting = Stagewise(learner=PerOutput(tree), loss=loss, step=LineSearch(), learning_rate=0.5)
    stagewise = [boosting, evolve(boosting, sampler=Reweight()), ADABOOST, ensemblekit_recipes()["adaboost_r2"]]
    bagging = evolve(BAGGING, learner=tree)
    hosts: list[Any] = [*stagewise, bagging] if part.kind == "learner" else [bagging, *stagewise]
    changes = {"learner": evolve(tree, criterion=part)} if part.kind == "criterion" else {part.kind: part}
    for host in hosts:
        if all(hasattr(host, slot) for slot in changes):
            yield evolve(host, n_estimators=N_MEMBERS, **changes)
