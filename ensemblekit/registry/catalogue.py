"""The parts that a set of plugins provides, and looking them up."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.metadata import EntryPoint
from typing import Any

import pluggy
from attrs import frozen

from ensemblekit.contracts import CONTRACT_VERSION, Part, PluginError, RecipeError
from ensemblekit.registry.hooks import KINDS, Hooks, kinds_serving_as


@frozen
class Entry:
    """One registered name. `provider` is a part, a part's class, or a function that makes a part.

    >>> from ensemblekit import registry
    >>> entry = registry.find("loss", "squared")
    >>> entry.full_name, entry.create()
    ('ensemblekit:squared', Squared())
    """

    kind: str
    name: str
    provider: Any
    package: str
    version: str

    @property
    def full_name(self) -> str:
        """A name that no other package's can clash with."""
        return f"{self.package}:{self.name}"

    def create(self) -> Any:
        """The part, with its default parameters."""
        try:
            part = self.provider if isinstance(self.provider, Part) else self.provider()
        except TypeError as error:
            raise RecipeError(f"The {self.kind} {self.name!r} can't be made from its name alone: {error}") from error
        if not isinstance(part, contract := KINDS[self.kind][1]):
            raise PluginError(f"{self.full_name} gave {part!r}, which is not an ensemblekit.{contract.__name__}.")
        return part


class Catalogue:
    """Registered plugins and their parts.

    Attributes:
        failures: For each plugin that could not be loaded, why.
        left_out: The installed plugins that ENSEMBLEKIT_PLUGINS doesn't allow.
        waiting: The entry points whose modules were still being imported at the last look-up, each with its package.
    """

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("ensemblekit")
        self.manager.add_hookspecs(Hooks)
        self.entries: list[Entry] = []
        self.failures: dict[str, str] = {}
        self.left_out: list[str] = []
        self.waiting: list[tuple[str, EntryPoint]] = []

    def register(self, plugin: Any, package: str, version: str = "") -> None:
        """Add all of a plugin's parts, or raise and add none."""
        wanted = getattr(plugin, "ensemblekit_contract", CONTRACT_VERSION)
        if wanted != CONTRACT_VERSION:
            raise PluginError(
                f"{package} needs contract version {wanted!r}, and this ensemblekit has {CONTRACT_VERSION}."
            )
        _check_hook_names(self.manager, plugin, package)
        if self.manager.is_registered(plugin):
            return
        try:
            self.manager.register(plugin, f"{package} {id(plugin)}")
            if not self.manager.get_hookcallers(plugin):
                raise PluginError(f"{package} has no function with the decorator @ensemblekit.hookimpl in {plugin!r}.")
            added = [entry for kind in KINDS for entry in self._entries_of(plugin, kind, package, version)]
        except BaseException:
            if self.manager.is_registered(plugin):
                self.manager.unregister(plugin)
            raise
        # A package replaces its own names, as when a notebook's cell runs again: no full name could tell them apart.
        replaced = {(entry.kind, entry.full_name) for entry in added}
        self.entries = [entry for entry in self.entries if (entry.kind, entry.full_name) not in replaced] + added

    def _entries_of(self, plugin: Any, kind: str, package: str, version: str) -> list[Entry]:
        hook = KINDS[kind][0]
        entries = []
        for implementation in getattr(self.manager.hook, hook).get_hookimpls():
            if implementation.plugin is plugin:
                provided = implementation.function()
                if not isinstance(provided, Mapping) or not all(isinstance(name, str) for name in provided):
                    raise PluginError(f"{hook} of {package} must return a dict from names to parts, not {provided!r}.")
                for name, provider in provided.items():
                    if not isinstance(provider, Part) and not callable(provider):
                        raise PluginError(f"{package}:{name} must be a part, a class or a function, not {provider!r}.")
                entries += [Entry(kind, name, provider, package, version) for name, provider in provided.items()]
        return entries

    def find(self, kind: str, name: str) -> Entry:
        """The entry for a plain name or for `package:name`. A recipe's name also serves as a learner's."""
        kinds = kinds_serving_as(kind)
        for own_kind in kinds:
            found = [
                entry for entry in self.entries if entry.kind == own_kind and name in (entry.name, entry.full_name)
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise RecipeError(
                    f"The {own_kind} {name!r} is provided by "
                    f"{' and '.join(entry.package for entry in found)}. Choose one "
                    f"as {' or '.join(repr(entry.full_name) for entry in found)}, or set ENSEMBLEKIT_PLUGINS."
                )
        raise RecipeError(self._explain_unknown(kind, name, kinds))

    def _explain_unknown(self, kind: str, name: str, kinds: tuple[str, ...]) -> str:
        known = sorted({entry.name for entry in self.entries if entry.kind in kinds})
        lines = [f"There is no {kind} named {name!r}."]
        package, _, plain = name.rpartition(":")
        if package and all(entry.package != package for entry in self.entries):
            lines.append(f"It comes from the package {package}, which is not installed or not loaded.")
        lines += [f"Did you mean {near!r}?" for near in get_close_matches(plain.lower(), known, 1)]
        lines += [f"{name!r} is a {entry.kind}." for entry in self.entries if entry.name == name]
        lines.append(f"The choices are: {', '.join(known)}.")
        lines += [f"The plugin {package} failed to load: {reason}" for package, reason in self.failures.items()]
        if self.left_out:
            lines.append(f"ENSEMBLEKIT_PLUGINS leaves out {', '.join(self.left_out)}.")
        return " ".join(lines)


def _check_hook_names(manager: pluggy.PluginManager, plugin: Any, package: str) -> None:
    """pluggy ignores both a misspelt hook and one without its decorator."""
    known = [name for name in vars(Hooks) if name.startswith("ensemblekit_")]
    for name in dir(plugin):
        options = manager.parse_hookimpl_opts(plugin, name)
        if options is None and name in known:
            raise PluginError(f"The hook {name} of {package} lacks the decorator @ensemblekit.hookimpl.")
        if options is not None and (options.get("specname") or name) not in known and not options.get("optionalhook"):
            raise PluginError(
                f"{package} has an unknown hook {name}. Did you mean {get_close_matches(name, known, 1, 0)[0]}?"
            )
