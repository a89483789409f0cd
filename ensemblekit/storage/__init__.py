"""Models as files, and recipes as plain data or TOML."""

from ensemblekit.registry import hookimpl
from ensemblekit.storage.errors import ModelFileError
from ensemblekit.storage.estimators import public_estimators
from ensemblekit.storage.files import load, save
from ensemblekit.storage.layouts import LAYOUTS
from ensemblekit.storage.recipe_data import recipe_from_data, recipe_to_data
from ensemblekit.storage.recipe_toml import recipe_from_toml, recipe_to_toml

__all__ = ["ModelFileError", "load", "recipe_from_data", "recipe_from_toml", "recipe_to_data", "recipe_to_toml", "save"]


@hookimpl
def ensemblekit_members() -> dict[str, type]:
    return {layout.name: kind for kind, layout in LAYOUTS.items()} | public_estimators()
