"""Between a part and its registered name with parameters. Recipe data and model files both go through here."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import Any

import attrs
import numpy as np

from ensemblekit import registry
from ensemblekit.contracts import Part, RecipeError
from ensemblekit.contracts.part import parameters_of
from ensemblekit.orchestration import EarlyStopping, Parallel, Stagewise
from ensemblekit.registry import Entry
from ensemblekit.registry.hooks import KINDS, kinds_serving_as

OWN_PACKAGE = "ensemblekit"

#: The orchestrators' own classes. They are not registered, because no plugin replaces them.
FRAMES = (
    Entry("recipe", "stagewise", Stagewise, OWN_PACKAGE, ""),
    Entry("recipe", "parallel", Parallel, OWN_PACKAGE, ""),
    Entry("early_stopping", "early_stopping", EarlyStopping, OWN_PACKAGE, ""),
)


def find(kind: str, name: str) -> Entry:
    """The entry for a plain or a full name."""
    for frame in FRAMES:
        if name in (frame.name, frame.full_name) and frame.kind in kinds_serving_as(kind):
            return frame
    return registry.find(kind, name)


def describe(part: Part) -> tuple[Entry, dict[str, Any]]:
    """An entry and parameters from which `build` makes this part again."""
    parameters = part.get_params(deep=False)
    entries = [entry for entry in (*FRAMES, *registry.entries()) if entry.kind in kinds_serving_as(part.kind)]
    for entry, given in _candidates(part, parameters, entries):
        with suppress(RecipeError):
            if _is_same_part(build(entry, given), part):
                return entry, given
    if any(entry.provider is type(part) for entry in entries):
        raise RecipeError(
            f"{type(part).__name__} can't be made again from its parameters. Declare them with @attrs.frozen."
        )
    note = " As it holds functions, return this instance, not its class." * any(map(callable, parameters.values()))
    raise RecipeError(f"{part!r} is not registered. {how_to_register(part.kind, type(part))}{note}")


def how_to_register(kind: str, cls: type) -> str:
    return (
        f'Return {{"some_name": {cls.__name__}}} from the hook {KINDS.get(kind, KINDS["member"])[0]} of a plugin '
        "that is installed or given to ensemblekit.registry.register."
    )


def build(entry: Entry, parameters: Mapping[str, Any]) -> Any:
    """The entry's part with these parameters. A registered instance keeps those that are not given."""
    if not parameters and entry not in FRAMES:
        return entry.create()
    if isinstance(entry.provider, type) or _takes(entry.provider, parameters):
        make = entry.provider
        known = inspect.signature(entry.provider).parameters
    else:
        template = entry.create()
        make = partial(attrs.evolve, template)
        known = template.get_params(deep=False)
    for name in parameters:
        if name not in known and not _takes(entry.provider, {name: None}):
            near = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), known, 1))
            raise RecipeError(f"{entry.name} has no parameter {name!r}.{near} It has: {', '.join(known) or 'none'}.")
    try:
        return make(**parameters)
    except TypeError as error:
        raise RecipeError(f"{entry.name} can't be made from these parameters: {error}.") from error


def part_kinds(entry: Entry) -> dict[str, str]:
    """For each parameter of the entry that holds parts, their kind."""
    fields = parameters_of(entry.provider)
    if not isinstance(entry.provider, type | Part):
        with suppress(RecipeError):
            fields = parameters_of(entry.create())
    return {field.alias: field.metadata["kind"] for field in fields if "kind" in field.metadata}


def is_same(one: Any, other: Any) -> bool:
    """Equal, and of one type throughout: as a size, 1 is a count and 1.0 a share."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, Part):
        return _is_same_part(one, other)
    if isinstance(one, dict):
        return is_same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(is_same, one, other, strict=True))
    return bool(np.array_equal(one, other))


def _candidates(part: Part, parameters: dict[str, Any], entries: list[Entry]) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """Its class if that is registered; otherwise an instance of the class, or a function that makes one."""
    yield from ((entry, parameters) for entry in entries if entry.provider is type(part))
    changes = []
    for entry in entries:
        with suppress(RecipeError):
            if not isinstance(entry.provider, type) and type(template := entry.create()) is type(part):
                own = template.get_params(deep=False)
                changes.append((entry, {key: new for key, new in parameters.items() if not is_same(new, own[key])}))
    yield from sorted(changes, key=lambda change: len(change[1]))


def _is_same_part(one: Part, other: Part) -> bool:
    state = (lambda part: part.get_params(deep=False)) if attrs.has(type(one)) else _attributes
    return type(one) is type(other) and is_same(state(one), state(other))


def _attributes(part: Part) -> dict[str, Any]:
    return dict(getattr(part, "__dict__", {}))


def _takes(provider: Any, parameters: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(provider).bind_partial(**parameters)
    except TypeError:
        return False
    return True
