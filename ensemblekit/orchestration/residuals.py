"""From a loss and the working scores to the sample that a round starts with."""

import math
import weakref

import numpy as np

from ensemblekit.contracts import Array, Context, Floats, Loss, PluginError, Sample
from ensemblekit.contracts.loss import class_pull
from ensemblekit.contracts.values import changed
from ensemblekit.contracts.workers import stripes
from ensemblekit.kernels import inlined, kernel, read_only, u
from ensemblekit.kernels.grid import EXPONENT_BITS
from ensemblekit.kernels.intrinsics import float_as_bits

UNIT = -1  # in place of the number of curvature columns: it is 1 everywhere
NOTHING = read_only(np.empty(0))


class Residuals:
    """Makes each round's sample: minus the gradient as its response, and the curvature at hand if it is wanted."""

    def __init__(self, loss: Loss, sample: Sample, y: Array, with_curvature: bool, context: Context) -> None:
        self.loss, self.sample, self.y, self.with_curvature = loss, sample, y, with_curvature
        n_rows, n_scores, weight = len(y), loss.n_scores(context.task), context.weight
        self.weight = None if weight.min(initial=1) == weight.max(initial=1) == 1 else np.ascontiguousarray(weight)
        self.stripes = stripes(n_rows, n_scores) if loss.scope == "row" else [slice(0, n_rows)]
        self.memory = _Memory((1 + with_curvature, n_scores, n_rows))

    def at(self, scores: Floats, context: Context) -> Sample:
        out = self.memory.lend()
        width = context.workers.map(lambda rows: self._fill(rows, scores, out, context), self.stripes)[0]
        out.setflags(write=False)
        curvature = self.sample.weight if width == UNIT else out[1, :width].T if width else None
        return changed(self.sample, descent=out[0].T, curvature=curvature)

    def _fill(self, rows: slice, scores: Floats, out: Floats, context: Context) -> int:
        """Return the number of curvature columns."""
        loss, y, scores = self.loss, self.y[rows], read_only(np.ascontiguousarray(scores[rows]))
        context, shape = context if len(self.stripes) == 1 else context.take(rows), scores.shape
        if self.with_curvature:
            gradient, second = loss.derivatives(y, scores, context)
        else:
            gradient, second = loss.gradient(y, scores, context), 0.0
        gradient, curvature, width = loss.shaped(gradient, "gradient", shape), NOTHING, 0
        if isinstance(second, float) and second == 1:
            width = UNIT
        elif self.with_curvature:
            second = second if isinstance(second, np.ndarray) or np.ndim(second) else np.full(shape[0], second)
            curvature = loss.shaped(second, "curvature", shape, (shape[0], 1))
            width = curvature.shape[1]
        weight = NOTHING if self.weight is None else read_only(self.weight[rows])
        if not _weigh(read_only(gradient.ravel()), read_only(curvature.ravel()), weight, out, rows.start, shape[0]):
            what, values = (
                ("curvature", curvature) if np.isfinite(gradient).all() and width > 0 else ("gradient", gradient)
            )
            row = rows.start + int(np.argmax(~np.isfinite(values).all(axis=1)))
            raise PluginError(
                f"The {what} of {loss!r} is NaN or infinite at training row {row}. If the loss is right, the fit has "
                "diverged: lower the learning rate."
            )
        return width


class _Memory:
    """An array that is used again unless a part has kept a view of it. The system is slow to supply a large new one."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.buffer = shape, np.empty(math.prod(shape))
        self.lent: weakref.ref[Floats] | None = None

    def lend(self) -> Floats:
        if self.lent and self.lent() is not None:
            self.buffer = np.empty_like(self.buffer)
        owner = np.frombuffer(self.buffer.data)  # every view refers to this, not to the buffer
        self.lent = weakref.ref(owner)
        return owner.reshape(self.shape)


def as_classes(sample: Sample) -> Sample:
    """The same problem for a learner of labels: each row counts as much as the loss pulls it to its class."""
    assert sample.descent is not None
    weight = class_pull(sample.target, sample.descent)[:, None]
    return changed(sample, descent=None, weight=weight, curvature=weight)


@kernel
def _weigh(gradient: Floats, curvature: Floats, weight: Floats, out: Floats, first_row: int, n_rows: int) -> bool:
    """Tell whether all the results were finite."""
    n_bad = _transpose(gradient, weight, -1.0, -np.inf, out[0], first_row, n_rows)
    return n_bad + _transpose(curvature, weight, 1.0, 0.0, out[-1], first_row, n_rows) == 0


@inlined
def _transpose(
    values: Floats, weight: Floats, sign: float, floor: float, out: Floats, first_row: int, n_rows: int
) -> int:
    """From flat (rows, columns) values into `out`, times the weights if there are any. Count those not finite."""
    n_columns, n_bad = len(values) // max(n_rows, 1), 0
    for column in range(n_columns):
        own = out[column][first_row:]
        for row in range(n_rows):
            value = (values[row] if n_columns == 1 else values[u(row * n_columns + column)]) * sign
            value = value * weight[row] if len(weight) else value
            n_bad += float_as_bits(value) & EXPONENT_BITS == EXPONENT_BITS
            own[row] = value if value > floor else floor
    return n_bad
