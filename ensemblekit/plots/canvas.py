"""Axes to draw on, and users' text made safe to draw."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from ensemblekit.contracts import Array

LONGEST_NAME = 40


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # it picks a backend, which callers with their own axes may not want

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def ink() -> Any:
    """The colour of guides, which shows on the current style's background."""
    return matplotlib.rcParams["text.color"]


def class_colours(n_classes: int) -> Array:
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [])
    spread = matplotlib.colormaps["turbo"](np.linspace(0, 1, n_classes))
    palette: Array = matplotlib.colors.to_rgba_array(cycle[:n_classes] if n_classes <= len(cycle) else spread)
    return palette


def plain(name: Any, longest: int = LONGEST_NAME) -> str:
    """A name on one line, which matplotlib neither reads as a formula nor hides for its leading underscore."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    text = text if len(text) <= longest else text[: longest // 2] + "…" + text[-(longest // 2 - 1) :]
    text = text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text


def finish(ax: Axes, x_title: str, y_title: str) -> Axes:
    ax.set(xlabel=x_title, ylabel=y_title)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax
