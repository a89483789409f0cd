"""The command `plugins`."""

import inspect
import json
import sys
import warnings
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import groupby
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ensemblekit import registry
from ensemblekit.contracts import Part
from ensemblekit.registry.hooks import PART_KINDS


def plugins(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with defaults.")] = False) -> None:
    """List every registered part, and the plugins that failed to load."""
    # Failures are reported below, and what a plugin prints as it loads must not end up in the JSON.
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        warnings.filterwarnings("ignore", "The plugin .* failed to load")
        parts = [_describe(entry) for entry in _entries()]
    if as_json:
        typer.echo(json.dumps({"parts": parts, "failures": registry.failures()}, indent=2))
        return
    for title, own in groupby(parts, lambda part: f"{part['package']} {part['version']}"):
        Console().print(_table(title, own))
    for package, reason in registry.failures().items():
        typer.echo(f"The plugin {package} failed to load: {reason}", err=True)


def _entries() -> list[registry.Entry]:
    """By package, in the order of loading, and then by kind."""
    packages = [entry.package for entry in registry.entries()]
    entries = (entry for kind in PART_KINDS for entry in registry.entries(kind))
    return sorted(entries, key=lambda entry: packages.index(entry.package))


def _describe(entry: registry.Entry) -> dict[str, Any]:
    first_paragraph = (entry.provider.__doc__ or "").strip().split("\n\n")[0]
    return {
        "kind": entry.kind,
        "name": entry.name,
        "package": entry.package,
        "version": entry.version,
        "parameters": _parameters(entry.provider),
        "summary": " ".join(first_paragraph.split()),
    }


def _parameters(provider: Any) -> dict[str, str | None]:
    """Each parameter's default as Python text, or None if it is required."""
    if isinstance(provider, Part):
        return {name: repr(value) for name, value in provider.get_params(deep=False).items()}
    parameters = inspect.signature(provider).parameters.values()
    return {own.name: None if own.default is own.empty else repr(own.default) for own in parameters}


def _table(title: str, parts: Iterable[dict[str, Any]]) -> Table:
    """Plugins' words go in as Text, where square brackets are not markup."""
    columns = (Column(heading, overflow="fold") for heading in ("kind", "name", "summary (parameters)"))
    table = Table(*columns, title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for part in parts:
        parameters = f" ({', '.join(part['parameters'])})" if part["parameters"] else ""
        table.add_row(part["kind"], Text(part["name"], "bold"), Text.assemble(part["summary"], (parameters, "dim")))
    return table
