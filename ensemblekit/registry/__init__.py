"""Look parts up by name. Plugins are loaded at the first look-up.

>>> from ensemblekit import registry
>>> registry.resolve("sampler", "bootstrap")
Bootstrap()
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

from ensemblekit.contracts import Part, RecipeError
from ensemblekit.registry.catalogue import Catalogue, Entry
from ensemblekit.registry.discovery import register_built_ins, register_installed, register_waiting
from ensemblekit.registry.hooks import KINDS, hookimpl

__all__ = [
    "Entry",
    "entries",
    "failures",
    "find",
    "hookimpl",
    "isolated",
    "names",
    "register",
    "resolve",
    "temporarily",
]

#: What a recipe uses where it names no part.
DEFAULT_STEP = "ensemblekit:line_search"
DEFAULT_STAGEWISE_COMBINER, DEFAULT_PARALLEL_COMBINER = "ensemblekit:weighted_sum", "ensemblekit:mean"

_catalogues: list[Catalogue] = []
_loading = RLock()


def _current() -> Catalogue:
    with _loading:
        if not _catalogues:
            _catalogues.append(Catalogue())  # first, since a plugin may look up a built-in while it loads
            try:
                register_built_ins(_catalogues[0])
                register_installed(_catalogues[0])
            except BaseException:
                _catalogues.clear()
                raise
        register_waiting(_catalogues[-1])
        return _catalogues[-1]


def register(plugin: Any, package: str | None = None) -> None:
    """Add a module or an object with hook implementations, as an installed plugin would be added.

    >>> from ensemblekit.samplers import Subspace
    >>> class Plugin:
    ...     @hookimpl
    ...     def ensemblekit_samplers(self):
    ...         return {"two_columns": Subspace(2)}
    >>> with isolated():
    ...     register(Plugin())
    ...     resolve("sampler", "two_columns")
    Subspace(max_features=2)
    """
    _current().register(plugin, package or str(getattr(plugin, "__name__", type(plugin).__name__)))


@contextmanager
def isolated(installed: bool = False) -> Iterator[None]:
    """Within this block the registry starts with just the built-ins, or also the `installed` plugins.

    >>> with isolated():
    ...     {entry.package for entry in entries()}
    {'ensemblekit'}
    """
    catalogue = Catalogue()
    register_built_ins(catalogue)
    _catalogues.append(catalogue)
    try:
        if installed:
            register_installed(catalogue)
        yield
    finally:
        _catalogues.remove(catalogue)


@contextmanager
def temporarily(plugin: Any, package: str) -> Iterator[None]:
    """Within this block the registry also has this plugin, which must not be registered already.

    >>> from ensemblekit.samplers import Subspace
    >>> class Plugin:
    ...     @hookimpl
    ...     def ensemblekit_samplers(self):
    ...         return {"two_columns": Subspace(2)}
    >>> with temporarily(Plugin(), "mine"):
    ...     find("sampler", "two_columns").full_name
    'mine:two_columns'
    """
    catalogue = _current()
    before = catalogue.entries
    catalogue.register(plugin, package)
    try:
        yield
    finally:
        catalogue.entries = before
        catalogue.manager.unregister(plugin)


def entries(kind: str | None = None) -> list[Entry]:
    """Everything that is registered, or everything of one kind.

    >>> entries("step")[0].package
    'ensemblekit'
    """
    return [entry for entry in _current().entries if kind in (None, entry.kind)]


def names(kind: str) -> list[str]:
    """The registered names of one kind: learner, loss, sampler, combiner, step, criterion or recipe.

    >>> "huber" in names("loss")
    True
    """
    return sorted({entry.name for entry in entries(_checked(kind))})


def failures() -> dict[str, str]:
    """For each installed plugin that could not be loaded, why.

    >>> with isolated():
    ...     failures()
    {}
    """
    return dict(_current().failures)


def find(kind: str, name: str) -> Entry:
    """The entry for a name, or for `package:name`.

    >>> find("loss", "ensemblekit:log_loss").create()
    Logistic()
    """
    return _current().find(_checked(kind), name)


def built_in_first(kind: str, part: Any) -> Any:
    """A built-in's name in its full form, so that no installed plugin can change what a preset means."""
    is_built_in = isinstance(part, str) and any(entry.full_name == f"ensemblekit:{part}" for entry in entries(kind))
    return f"ensemblekit:{part}" if is_built_in else part


def resolve(kind: str, part: Any) -> Any:
    """The part that a name or an instance stands for. Another library's estimator is wrapped as a learner.

    >>> resolve("learner", "stump")
    Stump()
    """
    contract = KINDS[_checked(kind)][1]
    if isinstance(part, str):
        return find(kind, part).create()
    if isinstance(part, contract):
        return part
    if isinstance(part, type):
        raise RecipeError(f"The {kind} must be a name or an instance, not a class. Write {part.__name__}().")
    if kind == "learner" and (adapted := _current().manager.hook.ensemblekit_adapt_learner(candidate=part)):
        return adapted
    what = f"a {part.kind}" if isinstance(part, Part) else f"not an ensemblekit.{contract.__name__}"
    raise RecipeError(f"{part!r} can't be the {kind}: it is {what}. The choices are: {', '.join(names(kind))}.")


def _checked(kind: str) -> str:
    if kind not in KINDS:
        raise RecipeError(f"There is no kind of part named {kind!r}. The kinds are: {', '.join(KINDS)}.")
    return kind
