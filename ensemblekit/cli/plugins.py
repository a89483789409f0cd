import inspect
import json
import sys
import warnings
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ensemblekit import registry
from ensemblekit.contracts import Part
from ensemblekit.registry.hooks import PART_KINDS

HEADINGS = ("kind", "name", "package", "version", "parameters", "summary")


def plugins(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with defaults.")] = False) -> None:
    """List every registered part, and the plugins that failed to load."""
    # Failures are reported below, and what a plugin prints as it loads must not end up in the JSON.
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        warnings.filterwarnings("ignore", "The plugin .* failed to load")
        parts = [_describe(entry) for kind in PART_KINDS for entry in registry.entries(kind)]
    if as_json:
        typer.echo(json.dumps({"parts": parts, "failures": registry.failures()}, indent=2))
        return
    Console().print(_table(parts))
    for package, reason in registry.failures().items():
        typer.echo(f"The plugin {package} failed to load: {reason}", err=True)


def _describe(entry: registry.Entry) -> dict[str, Any]:
    first_paragraph = (entry.provider.__doc__ or "").strip().split("\n\n")[0]
    summary = " ".join(first_paragraph.split())
    values = entry.kind, entry.name, entry.package, entry.version, _parameters(entry.provider), summary
    return dict(zip(HEADINGS, values, strict=True))


def _parameters(provider: Any) -> dict[str, str | None]:
    """Each parameter's default as Python text, or None if it is required."""
    if isinstance(provider, Part):
        return {name: repr(value) for name, value in provider.get_params(deep=False).items()}
    parameters = inspect.signature(provider).parameters.values()
    return {own.name: None if own.default is own.empty else repr(own.default) for own in parameters}


def _table(parts: list[dict[str, Any]]) -> Table:
    table = Table(*(Column(heading, overflow="fold", no_wrap=heading in ("kind", "name")) for heading in HEADINGS))
    for part in parts:
        cells = part | {"parameters": ", ".join(part["parameters"])}
        table.add_row(*map(Text, cells.values()))  # as Text, square brackets are not markup
    return table
