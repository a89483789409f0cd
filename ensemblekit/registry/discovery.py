"""Finding the installed plugins."""

import os
import re
import sys
from importlib import import_module, metadata

from ensemblekit.contracts.warning import warn
from ensemblekit.registry.catalogue import Catalogue

BUILT_IN = ("learners", "losses", "samplers", "combiners", "steps", "criteria", "recipes", "storage")


def register_built_ins(catalogue: Catalogue) -> None:
    version = import_module("ensemblekit").__version__
    for module in BUILT_IN:
        catalogue.register(import_module(f"ensemblekit.{module}"), "ensemblekit", version)


def register_installed(catalogue: Catalogue) -> None:
    """Load entry points in the order of their packages' names. pluggy's loader would stop at the first failure."""
    chosen = os.environ.get("ENSEMBLEKIT_PLUGINS")
    allowed = None if chosen is None else {_normalised(name) for name in chosen.split(",")}
    points = [
        (_normalised(point.dist.name), point) for point in metadata.entry_points(group="ensemblekit") if point.dist
    ]
    for package, point in sorted(points, key=lambda pair: (pair[0], pair[1].name)):
        if allowed is not None and not {package, _normalised(point.name)} & allowed:
            catalogue.left_out.append(package)
        else:
            _register(catalogue, package, point)


def register_waiting(catalogue: Catalogue) -> None:
    waiting, catalogue.waiting = catalogue.waiting, []
    for package, point in waiting:
        _register(catalogue, package, point)


def _register(catalogue: Catalogue, package: str, point: metadata.EntryPoint) -> None:
    # A plugin that the user imports may look a name up as it loads, before it has defined its hooks.
    if getattr(getattr(sys.modules.get(point.module), "__spec__", None), "_initializing", False):
        catalogue.waiting.append((package, point))
        return
    try:
        catalogue.register(point.load(), package, point.dist.version if point.dist else "")
    except (Exception, SystemExit) as error:
        catalogue.failures[package] = f"{type(error).__name__}: {error}"
        warn(f"The plugin {package} failed to load: {catalogue.failures[package]}")


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
