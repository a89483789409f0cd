"""Recipes to and from TOML text."""

import tomllib
from collections.abc import Callable
from typing import Any

import tomli_w

from ensemblekit.contracts import RecipeError
from ensemblekit.orchestration import Recipe
from ensemblekit.storage.recipe_data import TEXT, recipe_from_data, recipe_to_data

NONE = "none"  # TOML has no null


def recipe_to_toml(recipe: Any) -> str:
    """A recipe, or a recipe's name, as TOML text. Nothing is written to disk.

    >>> from ensemblekit import Parallel
    >>> print(recipe_to_toml(Parallel(learner="cart", sampler="bootstrap")), end="")
    name = "parallel"
    learner = "cart"
    sampler = "bootstrap"
    """
    return tomli_w.dumps(_with_leaves(_spell_none, recipe_to_data(recipe)))


def recipe_from_toml(text: str) -> Recipe:
    """The recipe in some TOML text. It takes the text, not a path: for a file, pass `path.read_text("utf-8-sig")`.

    Raises:
        RecipeError: Naming the line or the key that is wrong.

    >>> recipe_from_toml('name = "parallel"\\nlearner = { name = "cart", max_bins = "none" }')
    Parallel(learner=Cart(max_bins=None))
    """
    if not isinstance(text, str) or ("=" not in text and text.lower().endswith(".toml")):
        raise RecipeError('recipe_from_toml takes TOML text. For a file, pass Path(...).read_text("utf-8-sig").')
    try:
        data = _with_leaves(_read_none, tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"The recipe is not valid TOML: {error}.") from error
    return recipe_from_data(data)


def _with_leaves(change: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, dict) and list(data) != [TEXT]:
        return {key: _with_leaves(change, value) for key, value in data.items()}
    return [_with_leaves(change, item) for item in data] if isinstance(data, list) else change(data)


def _spell_none(value: Any) -> Any:
    return NONE if value is None else {TEXT: value} if _reads_as_none(value) else value


def _read_none(value: Any) -> Any:
    return value[TEXT] if isinstance(value, dict) else None if _reads_as_none(value) else value


def _reads_as_none(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == NONE
