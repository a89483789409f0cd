"""Recipes to and from dicts, lists, text, numbers, booleans and None."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ensemblekit import registry
from ensemblekit.contracts import Part, RecipeError
from ensemblekit.contracts.part import parameters_of
from ensemblekit.orchestration import EarlyStopping, Recipe
from ensemblekit.registry import Entry
from ensemblekit.storage import naming
from ensemblekit.storage.splitters import build_splitter, is_splitter, splitter_parameters

MAX_KEY_LENGTH = 64
#: A dict with just one of these keys stands for something that a TOML table can't hold.
PAIRS, TEXT = "pairs", "text"

Key = tuple[str | int, ...]


def recipe_to_data(recipe: Any) -> dict[str, Any]:
    """A recipe, or a recipe's name, as data that JSON can hold. Parameters at their defaults are left out.

    Raises:
        RecipeError: If a part is not registered, or a parameter is not plain data.

    >>> from ensemblekit import Parallel
    >>> from ensemblekit.learners import Cart
    >>> recipe_to_data(Parallel(learner=Cart(max_depth=3), sampler="bootstrap"))
    {'name': 'parallel', 'learner': {'name': 'cart', 'max_depth': 3}, 'sampler': 'bootstrap'}
    """
    return _part_to_data(registry.resolve("recipe", recipe), ())


def recipe_from_data(data: Mapping[str, Any]) -> Recipe:
    """The recipe that `recipe_to_data` described. `name` may also be a registered recipe, of which the rest is changed.

    Raises:
        RecipeError: Naming the key that is wrong.

    >>> recipe_from_data({"name": "parallel", "learner": "stump", "n_estimators": 5})
    Parallel(learner='stump', n_estimators=5)
    """
    if not isinstance(data, Mapping) or "name" not in data:
        raise RecipeError(
            "A recipe is a table with the key 'name' at its top level: 'stagewise', 'parallel', or one of "
            f"{', '.join(registry.names('recipe'))}."
        )
    recipe: Recipe = _part_from_data("recipe", data, ())
    return recipe


def _part_to_data(part: Part, key: Key) -> dict[str, Any]:
    with _at(key):
        entry, parameters = naming.describe(part)
        if "name" in parameters:
            raise RecipeError(f"{type(part).__name__} has a parameter called 'name', which is the key for its name.")
    if isinstance(entry.provider, type):
        defaults = {field.alias: field.default for field in parameters_of(part)}
        parameters = {name: value for name, value in parameters.items() if not naming.is_same(value, defaults[name])}
    kinds = naming.part_kinds(entry)
    data = {name: _value_to_data(value, (*key, name), name in kinds) for name, value in parameters.items()}
    return data if isinstance(part, EarlyStopping) else {"name": _shortest_name(entry), **data}


def _value_to_data(value: Any, key: Key, holds_parts: bool = False) -> Any:
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_value_to_data(item, (*key, index), holds_parts) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        if all(isinstance(name, str) for name in value) and list(value) not in ([PAIRS], [TEXT]):
            return {name: _value_to_data(item, (*key, name)) for name, item in value.items()}
        return {PAIRS: _value_to_data(list(value.items()), key)}
    if key[-1] == "cv" and is_splitter(value):
        return {"name": type(value).__name__, **_value_to_data(splitter_parameters(value), key)}
    is_foreign = hasattr(getattr(value, "estimator", value), "set_params")
    if isinstance(value, Part) and not is_foreign and (holds_parts or key[-1] == "early_stopping"):
        return _part_to_data(value, key)
    with _at(key):
        if is_foreign:
            raise RecipeError(
                f"{value!r} is an estimator, not a part. Use a registered learner or a recipe, or pickle."
            )
        if isinstance(value, Part):
            raise RecipeError(f"A parameter that holds a part must be declared with part_field({value.kind!r}).")
        raise RecipeError(f"{value!r} is not plain data. Use a name or a number, or register a part that holds it.")


def _part_from_data(kind: str, data: Mapping[str, Any], key: Key) -> Any:
    with _at(key):
        if not isinstance(data.get("name"), str):
            raise RecipeError(f"A {kind} needs the key 'name', with one of: {', '.join(registry.names(kind))}.")
    with _at((*key, "name")):
        entry = _find(kind, data["name"])
    kinds = naming.part_kinds(entry)
    parameters = {
        str(name): _value_from_data(value, (*key, name), kinds.get(name))
        for name, value in data.items()
        if name != "name"
    }
    with _at(key):
        return naming.build(entry, parameters)


def _value_from_data(data: Any, key: Key, kind: str | None = None) -> Any:
    if len(key) > MAX_KEY_LENGTH:
        raise RecipeError(f"The recipe is nested more than {MAX_KEY_LENGTH} levels deep, under {key[0]!r}.")
    if isinstance(data, list | tuple) and not (kind and isinstance(key[-1], int)):
        return tuple(_value_from_data(item, (*key, index), kind) for index, item in enumerate(data))
    if isinstance(data, Mapping):
        return _part_from_data(kind, data, key) if kind else _table_from_data(data, key)
    with _at(key):
        if kind and isinstance(data, str):
            registry.find(kind, data)
        elif kind and data is not None:
            raise RecipeError(f"A {kind} is a name, or a table with the key 'name' and parameters; not {data!r}.")
    return data


def _table_from_data(data: Mapping[str, Any], key: Key) -> Any:
    if key[-1] == "early_stopping":
        return _part_from_data("early_stopping", {**data, "name": "early_stopping"}, key)
    table = {name: _value_from_data(item, (*key, name)) for name, item in data.items()}
    with _at(key):
        if key[-1] == "cv":
            return build_splitter(table.pop("name", None), table)
        try:
            return dict(table[PAIRS]) if list(table) == [PAIRS] else table
        except (TypeError, ValueError) as error:
            raise RecipeError(f"{PAIRS} must be a list of [key, value].") from error


def _find(kind: str, name: str) -> Entry:
    try:
        return naming.find(kind, name)
    except RecipeError as error:
        if kind in ("recipe", "learner"):
            raise RecipeError(f"{error} A recipe of your own is named 'stagewise' or 'parallel'.") from None
        raise


def _shortest_name(entry: Entry) -> str:
    with suppress(RecipeError):
        if naming.find("learner" if entry.kind == "recipe" else entry.kind, entry.name) is entry:
            return entry.name
    return entry.full_name


@contextmanager
def _at(key: Key) -> Iterator[None]:
    """Say where in the data an error is."""
    try:
        yield
    except RecipeError as error:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key).lstrip(".")
        raise RecipeError(f"At {path or 'the top level'}: {error}") from None
