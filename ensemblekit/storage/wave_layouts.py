"""The stored fields of `FourierRidge`'s member."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Ints
from ensemblekit.learners.smooth import Axes, Waves
from ensemblekit.storage.fields import Fields


def write_waves(waves: Waves) -> dict[str, Any]:
    axes = {name: getattr(waves.axes, name) for name in ("ordered", "scales", "flagged", "levels")}
    names = ("frequencies", "phases", "amplitudes", "constant", "quantiles", "gains")
    return axes | {name: getattr(waves, name) for name in names}


def read_waves(fields: Fields) -> Waves:
    gains = fields.finite("gains", None)
    ordered = _columns(fields, "ordered", len(gains))
    flagged = _columns(fields, "flagged", len(gains))
    scales = fields.finite("scales", 4, len(ordered))
    fields.require((scales[3] > 0).all(), "scales", "given with spreads above 0")
    phases = fields.finite("phases", None)
    constant = fields.finite("constant", None)
    quantiles = fields.array("quantiles", np.float64, None, len(gains))
    fields.require(len(phases), "phases", "not empty")
    fields.require(len(quantiles), "quantiles", "not empty")
    return Waves(
        axes=Axes(ordered, scales, flagged, fields.array("levels", np.float64, len(flagged))),
        frequencies=fields.finite("frequencies", len(ordered) + len(flagged), len(phases)),
        phases=phases,
        amplitudes=fields.finite("amplitudes", len(phases), len(constant)),
        constant=constant,
        quantiles=quantiles,
        gains=gains,
    )


def _columns(fields: Fields, name: str, n_columns: int) -> Ints:
    columns: Ints = fields.array(name, np.int64, None)
    fields.require(np.all((columns >= 0) & (columns < n_columns)), name, f"numbers of columns, below {n_columns}")
    return columns
