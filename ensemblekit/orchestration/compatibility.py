"""Refuse a combination of parts that can't work, before any training."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ensemblekit import registry
from ensemblekit.contracts import Part, RecipeError, Task


class Setting(NamedTuple):
    """Something other than a part that a part may depend on: the task, or a recipe's `output`."""

    description: str
    gives: frozenset[str]
    remedy: str = ""


def task_setting(task: Task) -> Setting:
    if task.n_classes:
        traits = {"classification", "binary" if task.n_classes == 2 else "multiclass"}
        return Setting(f"this task of {task.n_classes} classes", frozenset(traits))
    if task.n_targets == 1:
        return Setting("this regression task", frozenset({"regression", "single_regression"}))
    return Setting(f"this regression task of {task.n_targets} targets", frozenset({"regression"}))


def check_needs(parts: Sequence[Part], among: Sequence[Part], settings: Mapping[str, Setting], recipe: str) -> None:
    """Raise unless everything that `parts` need is given by the parts `among` or by the settings."""
    for part in parts:
        for kind, trait in part.needs.items():
            if (unmet := _unmet(kind, trait, among, settings, recipe)) is None:
                continue
            remedies = [settings[kind].remedy] if kind in settings else []
            if any(other.kind == kind for other in among):
                remedies += [f"the {kind} {name!r}" for name, other in _stock(kind) if trait in other.gives][:1]
            remedies += [
                f"the {part.kind} {name!r}"
                for name, other in _stock(part.kind)
                if all(_unmet(*need, among, settings, recipe) is None for need in other.needs.items())
            ][:1]
            advice = f" Use {' or '.join(filter(None, remedies))} instead." if any(remedies) else ""
            raise RecipeError(f"The {_describe(part)} needs {trait!r} from the {kind}, {unmet}.{advice}")


def _unmet(kind: str, trait: str, among: Sequence[Part], settings: Mapping[str, Setting], recipe: str) -> str | None:
    if kind in settings:
        return None if trait in settings[kind].gives else f"which {settings[kind].description} doesn't give"
    givers = [other for other in among if other.kind == kind]
    if not givers:
        return f"and this {recipe} recipe has no {kind}"
    if any(trait in other.gives for other in givers):
        return None
    return f"which the {' and '.join(map(_describe, givers))} doesn't give"


def _stock(kind: str) -> list[tuple[str, Part]]:
    parts = []
    for entry in registry.entries(kind):
        with suppress(ValueError):  # it has required parameters
            parts.append((entry.name, entry.create()))
    return parts


def _describe(part: Part) -> str:
    names = [name for name, other in _stock(part.kind) if type(other) is type(part)]
    return f"{part.kind} {names[0]!r}, {part!r}," if names else f"{part.kind} {part!r}"
