"""From a loss and the working scores to the sample that a round starts with."""

import numpy as np

from ensemblekit.contracts import Array, Context, Floats, Loss, PluginError, Sample
from ensemblekit.contracts.loss import class_pull
from ensemblekit.contracts.values import changed
from ensemblekit.contracts.workers import stripes
from ensemblekit.kernels import kernel, read_only, u
from ensemblekit.kernels.grid import EXPONENT_BITS
from ensemblekit.kernels.intrinsics import float_as_bits

UNIT = -1  # in place of the number of curvature columns: it is 1 everywhere


def residual_sample(
    loss: Loss, sample: Sample, y: Array, scores: Floats, with_curvature: bool, context: Context
) -> Sample:
    """The sample with minus the gradient as its response, and the curvature at hand."""
    n_rows, n_scores = scores.shape
    descent, curvature = np.empty((n_scores, n_rows)), np.empty((n_scores * with_curvature, n_rows))

    def fill(rows: slice) -> int:
        own_scores = read_only(np.ascontiguousarray(scores[rows]))
        own_context = context if len(own_scores) == n_rows else context.take(rows)
        weight, shape = read_only(own_context.weight), own_scores.shape
        if not with_curvature:
            _store(loss, "gradient", loss.checked_gradient(y[rows], own_scores, own_context), weight, descent, rows)
            return 0
        gradient, second = loss.derivatives(y[rows], own_scores, own_context)
        _store(loss, "gradient", loss.shaped(gradient, "gradient", shape), weight, descent, rows)
        if isinstance(second, float) and second == 1:
            return UNIT
        second = np.full((shape[0], 1), second) if np.ndim(second) == 0 else second
        second = loss.shaped(second, "curvature", shape, (shape[0], 1))
        _store(loss, "curvature", second, weight, curvature, rows)
        return int(second.shape[1])

    width = context.workers.map(fill, stripes(n_rows, n_scores) if loss.scope == "row" else [slice(0, n_rows)])[0]
    curvature = sample.weight if width == UNIT else curvature[:width].T
    return changed(sample, descent=read_only(descent.T), curvature=read_only(curvature) if width else None)


def as_classes(sample: Sample) -> Sample:
    """The same problem for a learner of labels: each row counts as much as the loss pulls it to its class."""
    assert sample.descent is not None
    weight = class_pull(sample.target, sample.descent)[:, None]
    return changed(sample, descent=None, weight=weight, curvature=weight)


def _store(loss: Loss, what: str, values: Floats, weight: Floats, out: Floats, rows: slice) -> None:
    is_gradient = what == "gradient"
    sign, floor = (-1.0, -np.inf) if is_gradient else (1.0, 0.0)
    if not _weigh(read_only(np.ascontiguousarray(values).reshape(-1)), weight, sign, floor, out, rows.start):
        row = rows.start + int(np.argmax(~np.isfinite(values).all(axis=1)))
        raise PluginError(
            f"The {what} of {loss!r} is NaN or infinite at training row {row}. If the loss is right, the fit has "
            "diverged: lower the learning rate."
        )


@kernel
def _weigh(values: Floats, weight: Floats, sign: float, floor: float, out: Floats, first_row: int) -> bool:
    """Transpose flat (rows, columns) values into `out`, times the weights. Tell whether all were finite."""
    n_columns, n_bad = len(values) // len(weight), 0
    for column in range(n_columns):
        own = out[column][first_row:]
        for row in range(len(weight)):
            value = (values[row] if n_columns == 1 else values[u(row * n_columns + column)]) * sign * weight[row]
            n_bad += float_as_bits(value) & EXPONENT_BITS == EXPONENT_BITS
            own[row] = value if value > floor else floor
    return n_bad == 0
