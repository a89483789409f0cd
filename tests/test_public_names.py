"""The public names are promises, so each is listed on purpose and explained."""

import importlib
import inspect
from functools import cached_property
from types import FunctionType

import pytest

import ensemblekit

PARTS = ["combiners", "criteria", "learners", "losses", "samplers", "steps"]
PUBLIC = ["contracts", "diagnostics", "plots", "registry", "testing", *PARTS]
MODULES = [ensemblekit, *(importlib.import_module(f"ensemblekit.{name}") for name in PUBLIC)]
NAMES = [(module, name) for module in MODULES for name in module.__all__]
INTERNAL = {"ensemblekit.registry": {"Catalogue", "register_built_ins", "register_installed", "register_waiting"}}


def is_ours(value):
    is_defined = inspect.isclass(value) or inspect.isroutine(value)
    return is_defined and value.__module__.startswith("ensemblekit.")


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_what_a_module_gathers_from_its_files_is_listed(module):
    gathered = {
        name
        for name, value in vars(module).items()
        if is_ours(value) and value.__module__.startswith(f"{module.__name__}.")
    }
    assert gathered - set(module.__all__) <= INTERNAL.get(module.__name__, set())
    assert len(set(module.__all__)) == len(module.__all__)


def test_each_has_an_example():
    """pytest runs the examples too, as doctests."""
    values = {f"{module.__name__}.{name}": getattr(module, name) for module, name in NAMES}
    assert [name for name, value in values.items() if is_ours(value) and ">>> " not in (value.__doc__ or "")] == []


def test_each_method_has_a_docstring():
    classes = {getattr(module, name) for module, name in NAMES if inspect.isclass(getattr(module, name))}
    undocumented = {
        f"{base.__name__}.{name}"
        for public in classes
        for base in filter(is_ours, public.__mro__)
        for name, value in vars(base).items()
        if not name.startswith("_")
        and isinstance(value, property | cached_property | classmethod | staticmethod | FunctionType)
        and not any(
            getattr(vars(parent).get(name), "__doc__", None) for parent in public.__mro__ if name in vars(parent)
        )
    }
    assert sorted(undocumented) == []
