"""Running the laws of a part's kind."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from attrs import frozen

from ensemblekit import registry
from ensemblekit.contracts import Part, RecipeError
from ensemblekit.orchestration import Recipe
from ensemblekit.testing.case import ConformanceError, Law
from ensemblekit.testing.hosts import cases_for
from ensemblekit.testing.laws import laws_of
from ensemblekit.testing.problem import Problem


@frozen(eq=False, repr=False)
class Check:
    """One law for one part. Calling it raises `ConformanceError` if the part breaks the law on any problem.

    >>> check = checks_for("squared", kind="loss")[0]
    >>> check
    Squared-declaration
    >>> check()
    """

    part: Part
    law: Law
    problems: Sequence[Problem] | None
    recipe: Recipe | None

    @property
    def name(self) -> str:
        """The name that `skip` takes."""
        return self.law.__name__

    def __repr__(self) -> str:
        return f"{type(self.part).__name__}-{self.name}"

    def __call__(self) -> None:
        heading = f"{self.part!r} fails the check {self.name!r}"
        with _reported(heading):
            cases = cases_for(self.part, self.problems, self.recipe)
        for case in cases:
            with _reported(f"{heading} on {case.problem!r}"):
                self.law(case)


def checks_for(
    *parts: Any,
    kind: str | None = None,
    problems: Problem | Sequence[Problem] | None = None,
    recipe: Recipe | None = None,
    skip: Collection[str] = (),
) -> list[Check]:
    """The checks of some parts, not yet run: for `pytest.mark.parametrize("check", checks_for(part), ids=str)`.

    Args:
        *parts: Parts or recipes, or their registered names.
        kind: The kind that names are looked up as.
        problems: The data to check on. By default, generated data for each task that a part's `needs` allow.
        recipe: A recipe that holds the part, for the checks that fit a model. By default, one that meets its needs.
        skip: Names of checks to leave out.

    >>> [check.name for check in checks_for("squared", kind="loss", skip=["shapes"])][:2]
    ['declaration', 'gradient']
    """
    problems = [problems] if isinstance(problems, Problem) else problems
    resolved = [registry.resolve(kind, part) if kind else part for part in parts]
    for part in resolved:
        if not isinstance(part, Part):
            raise RecipeError(f"{part!r} is not a part. Pass an instance, or a registered name with kind=.")
    checks = [Check(part, law, problems, recipe) for part in resolved for law in laws_of(part)]
    names = list(dict.fromkeys(check.name for check in checks))
    if unknown := sorted(set(skip).difference(names)):
        raise RecipeError(f"There is no check named {unknown[0]!r} to skip. The checks are: {', '.join(names)}.")
    return [check for check in checks if check.name not in skip]


def check_part(part: Any, **options: Any) -> None:
    """Run every check of a part, and raise one `ConformanceError` that lists the failures.

    It takes the options of `checks_for`.

    >>> from ensemblekit.samplers import Subspace
    >>> check_part(Subspace(2))
    """
    failures = []
    for check in checks_for(part, **options):
        try:
            check()
        except ConformanceError as error:
            failures.append(error)
    if failures:
        raise ConformanceError("\n".join(map(str, failures))) from failures[0]


@contextmanager
def _reported(heading: str) -> Iterator[None]:
    try:
        yield
    except ConformanceError as error:
        raise ConformanceError(f"{heading}: {error}") from None
    except Exception as error:
        hint = ". A part must not change its inputs" if "read-only" in str(error) else ""
        raise ConformanceError(f"{heading}: it raised {type(error).__name__}: {error}{hint}") from error
