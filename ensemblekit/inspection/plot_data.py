"""The explained rows, in the forms that shap's plots read."""

import numpy as np
from scipy.sparse import issparse

from ensemblekit.contracts import Array, Features
from ensemblekit.data.raw import time_as_text
from ensemblekit.data.schema import Schema

MISSING, PLAIN_KINDS = "(missing)", ("numbers", "empty")
SECOND = 1e6
YEAR = 365.2425 * 86400 * SECOND


class Time(float):
    """A number that prints as its time. As text it would get a tick of its own, and shap's bar refuses datetimes."""

    text: str

    def __repr__(self) -> str:
        return self.text


def plotted_and_shown(features: Features, schema: Schema) -> tuple[Array, Array | None]:
    """An explanation's `data`, which gives positions and colours, and its `display_data`, which gives labels.

    Unordered levels are text in both, so that no plot colours them from low to high. Dates are in years, and
    other times in seconds.
    """
    numbers = features.values.toarray() if issparse(features.values) else np.array(features.values)
    if all(column.kind in PLAIN_KINDS for column in schema.columns):
        return numbers, None
    plotted = numbers.astype(object) if schema.n_levels.any() else numbers
    shown = plotted.astype(object)
    for index, column in enumerate(schema.columns):
        own = numbers[:, index]
        if column.levels:
            places = np.where(np.isnan(own), -1, own).astype(np.intp)
            present = np.flatnonzero(np.bincount(places + 1)) - 1
            texts, labels = np.empty((2, len(column.levels) + 1), object)
            texts[present] = [MISSING if place < 0 else str(column.labels[place]) for place in present.tolist()]
            labels[present] = [text.replace("$", r"\$") for text in texts[present]]  # or matplotlib sees a formula
            shown[:, index] = labels[places]
            plotted[:, index] = texts[places] if column.kind == "categories" else places
        elif column.kind not in PLAIN_KINDS:
            distinct, places = np.unique(own, return_inverse=True)
            times = np.array([_as_time(value, column.kind) for value in distinct.tolist()], object)
            plotted[:, index] = times.astype(float)[places]
            shown[:, index] = times[places]
    return plotted, shown


def _as_time(microseconds: float, kind: str) -> float:
    if np.isnan(microseconds):
        return microseconds
    time = Time(1970 + microseconds / YEAR if kind.startswith("dates") else microseconds / SECOND)
    time.text = time_as_text(microseconds, kind)
    return time
