"""A recipe as HTML. Every name and value is escaped."""

from collections.abc import Iterator
from html import escape
from typing import Any

from ensemblekit.contracts import Part
from ensemblekit.contracts.part import parameters_of

MAX_CHARACTERS = 300
CELL = 'style="text-align: left; vertical-align: top; padding: 0.15em 0.6em"'


def recipe_html(recipe: Any, caption: str) -> str:
    """Nested tables of the parts, and of the parameters that differ from their defaults."""
    return f'<details class="ensemblekit-recipe" open><summary>{escape(caption)}</summary>{_html(recipe)}</details>'


def _html(value: Any) -> str:
    if isinstance(value, tuple) and any(isinstance(item, Part) for item in value):
        return "".join(f"<div>{_html(item)}</div>" for item in value)
    if isinstance(value, Part) and "learner" in value.get_params(deep=False):
        cells = (f"<th {CELL}>{escape(name)}</th><td {CELL}>{_html(inner)}</td>" for name, inner in _shown(value))
        rows = "".join(f"<tr>{pair}</tr>" for pair in cells)
        return f'<div><b>{escape(type(value).__name__)}</b><table style="margin: 0">{rows}</table></div>'
    text = repr(value)
    return f"<code>{escape(text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + '…')}</code>"


def _shown(part: Part) -> Iterator[tuple[str, Any]]:
    for field in parameters_of(part):
        value = getattr(part, field.name)
        if repr(value) != repr(field.default) or (isinstance(value, str) and "kind" in field.metadata):
            yield field.alias, value
