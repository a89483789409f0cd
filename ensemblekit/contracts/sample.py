"""What samplers transform and learners fit."""

import sys
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.errors import PluginError
from ensemblekit.contracts.features import Features
from ensemblekit.contracts.values import changed

LEAST = -sys.float_info.max


class Bag(NamedTuple):
    """Copies of just the drawn rows and columns, as plain arrays.

    Attributes:
        X: (rows, columns).
        response: (rows, outputs): what to fit. It is one-hot for classes.
        weight: (rows,), with each row's count multiplied in.

    >>> from ensemblekit.testing import Problem
    >>> X, response, weight = Problem([[1], [2]], [0, 1], n_classes=2).sample().bag()
    >>> response.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    X: Any
    response: Floats
    weight: Floats


@frozen(eq=False, kw_only=True, slots=False)
class Sample:
    """A weighted selection of rows and columns, with a response to fit.

    Per-row arrays always span all the training rows; `counts` says which of them are in the bag.

    Attributes:
        features: All training rows and columns.
        target: Class numbers, or the regression target as (rows,) or (rows, targets).
        n_classes: The target's number of classes; 0 for regression.
        weight: (rows, 1) or (rows, outputs): the weight of one copy of a row.
        descent: In boosting, (rows, scores): minus the gradient, times the sample weight. None if the target
            itself is to be fitted.
        curvature: In boosting, (rows, 1) or (rows, scores): the curvature, times the sample weight.
        counts: How often each row was drawn; None for once each.
        factor: (rows,): what samplers have multiplied the weights by; None for 1.
        allowed_columns: None for all.
        reserved_rows: The held-out rows, where they are not simply the rows left out of the bag.

    >>> from ensemblekit.testing import Problem
    >>> sample = Problem([[1], [2], [3]], [5, 6, 7]).sample().with_rows([0, 0, 2])
    >>> sample.rows, sample.bag_weight, sample.held_out
    (array([0, 2]), array([2., 1.]), array([1]))
    """

    features: Features
    target: Array
    n_classes: int
    weight: Floats
    descent: Floats | None = None
    curvature: Floats | None = None
    counts: Ints | None = None
    factor: Floats | None = None
    allowed_columns: Ints | None = None
    reserved_rows: Ints | None = None

    @cached_property
    def rows(self) -> Ints:
        """The rows in the bag, each once, in order."""
        rows = np.arange(len(self.target)) if self.counts is None else (self.counts > 0).nonzero()[0]
        rows.setflags(write=False)
        return rows

    @property
    def columns(self) -> Ints:
        """The columns that the learner may use, in order."""
        return np.arange(self.features.n_columns) if self.allowed_columns is None else self.allowed_columns

    @property
    def n_columns(self) -> int:
        """How many columns the learner may use."""
        return int(self.features.n_columns) if self.allowed_columns is None else len(self.allowed_columns)

    @property
    def held_out(self) -> Ints:
        """The rows that may judge the member."""
        if self.reserved_rows is not None:
            return self.reserved_rows
        return np.empty(0, np.intp) if self.counts is None else np.flatnonzero(self.counts == 0)

    @property
    def labels(self) -> Ints | None:
        """Each row's class, if classes are what is to be fitted."""
        return self.target if self.n_classes and self.descent is None else None

    @property
    def is_reweighted(self) -> bool:
        """Whether rows are weighted by the loss's curvature."""
        return self.weight is self.curvature

    @property
    def n_outputs(self) -> int:
        """The width of the response, and so of the member's output."""
        if self.descent is not None:
            return int(self.descent.shape[1])
        return self.n_classes or self.target.size // len(self.target)

    @property
    def response(self) -> Floats:
        """(rows, outputs): what to fit."""
        if self.descent is not None:
            return np.divide(self.descent, self.weight, out=np.zeros_like(self.descent), where=self.weight > 0)
        return np.eye(self.n_classes)[self.target] if self.n_classes else self.target.reshape(len(self.target), -1)

    @property
    def weighted_response(self) -> Floats:
        """(rows, outputs): the response times the weight."""
        return self.response * self.weight if self.descent is None else self.descent

    @property
    def row_weight(self) -> Floats:
        """(rows,): one weight for one copy of each row, averaged over the outputs."""
        return self.weight[:, 0] if self.weight.shape[1] == 1 else self.weight.mean(axis=1)

    @property
    def bag_weight(self) -> Floats:
        """For each of `rows`, its weight times its count."""
        return self.row_weight if self.counts is None else self.row_weight[self.rows] * self.counts[self.rows]

    def is_consistent(self, trusted: Sample | None = None) -> bool:
        """Whether the arrays have the shapes and ranges that kernels rely on. Those of `trusted` aren't read."""
        own, known, n_rows = vars(self), () if trusted is None else vars(trusted).values(), len(self.features)
        for name, low, high in (
            ("target", 0 if self.n_classes else LEAST, self.n_classes or np.inf),
            ("weight", 0, np.inf),
            ("descent", LEAST, np.inf),
            ("curvature", 0, np.inf),
            ("counts", 0, np.inf),
            ("allowed_columns", 0, self.features.n_columns),
        ):
            values = own[name]
            if values is not None and (trusted is None or values is not getattr(trusted, name)):
                is_whole = name == "allowed_columns" or len(values) == n_rows
                if not is_whole or not (id(values) in map(id, known) or _is_within(values, low, high)):
                    return False
        return self.weight.ndim == 2 and (trusted is None or n_rows == len(trusted.features))

    def bag(self) -> Bag:
        """The drawn rows and columns as plain arrays."""
        X = self.features.values[self.rows]
        X = X if self.allowed_columns is None else X[:, self.allowed_columns]
        return Bag(X, self.response[self.rows], self.bag_weight.copy())

    def with_rows(self, rows: Any, held_out: Any = None) -> Sample:
        """Make these row numbers the bag. A row that is listed twice counts twice."""
        n_rows = len(self.target)
        counts = np.bincount(_numbers(rows, n_rows, "row"), minlength=n_rows)
        reserved = self.reserved_rows if held_out is None else _numbers(held_out, n_rows, "held-out row")
        return changed(self, counts=counts, reserved_rows=reserved)

    def with_counts(self, counts: Any) -> Sample:
        """Make the bag from a count, or a boolean, for every row."""
        counts = np.asarray(counts)
        if counts.shape != (len(self.target),) or counts.dtype.kind not in "iub" or counts.min() < 0:
            raise PluginError(f"counts must be {len(self.target)} integers of at least 0")
        return changed(self, counts=counts.astype(np.int64, copy=False))

    def with_columns(self, columns: Any) -> Sample:
        """Allow only these column numbers."""
        return changed(self, allowed_columns=np.unique(_numbers(columns, self.features.n_columns, "column")))

    def copies(self) -> Ints:
        """The rows in the bag, each as often as it was drawn: the population for a further draw."""
        return self.rows if self.counts is None else np.repeat(self.rows, self.counts[self.rows])

    def scaled(self, factor: Floats) -> Sample:
        """Multiply each row's weight by a factor, leaving its response as it is."""
        by_row = np.asarray(factor, float).reshape(-1, 1)
        if len(by_row) != len(self.weight) or not (by_row.min() >= 0 and by_row.max() < np.inf):
            raise PluginError(f"`scaled` takes a finite factor of at least 0 for each of the {len(self.weight)} rows")
        weight = self.weight * by_row
        curvature = weight if self.is_reweighted else _times(self.curvature, by_row)
        factor = by_row[:, 0] if self.factor is None else self.factor * by_row[:, 0]
        return changed(self, weight=weight, descent=_times(self.descent, by_row), curvature=curvature, factor=factor)

    def take(self, rows: Ints) -> Sample:
        """A sample that has only these rows, each once, with its response as a plain target."""
        weight = self.row_weight[rows, None]
        target, n_classes = (self.target, self.n_classes) if self.descent is None else (self.response, 0)
        features, columns = self.features.take(rows), self.allowed_columns
        return Sample(
            features=features, target=target[rows], n_classes=n_classes, weight=weight, allowed_columns=columns
        )

    def output(self, index: int) -> Sample:
        """The sample for fitting one output alone."""
        if index not in self._outputs:  # kept, so that a member can tell that a step asks about its own arrays
            self._outputs[index] = self._one_output(index)
        return self._outputs[index]

    @cached_property
    def _outputs(self) -> dict[int, Sample]:
        return {}

    def _one_output(self, index: int) -> Sample:
        weight = _column(self.weight, index)
        curvature = None if self.curvature is None else _column(self.curvature, index)
        curvature = weight if self.is_reweighted else curvature
        if self.descent is not None:
            return changed(self, weight=weight, descent=_column(self.descent, index), curvature=curvature)
        return changed(self, weight=weight, target=np.ascontiguousarray(self.response[:, index]), n_classes=0)


def _is_within(values: Array, low: float, high: float) -> bool:
    return not values.size or bool(low <= np.minimum.reduce(values, None) and np.maximum.reduce(values, None) < high)


def _times(values: Floats | None, factor: Floats) -> Floats | None:
    return None if values is None else values * factor


def _column(values: Floats, index: int) -> Floats:
    return values if values.shape[1] == 1 else values[:, index : index + 1]


def _numbers(given: Any, limit: int, what: str) -> Ints:
    numbers = np.asarray(given)
    if numbers.size == 0:
        return np.empty(0, np.intp)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise PluginError(f"{what} numbers must be a flat array of integers, not {numbers.dtype} {numbers.shape}")
    if not _is_within(numbers, 0, limit):
        raise PluginError(f"{what} numbers must be from 0 to {limit - 1}, not {numbers.min()} to {numbers.max()}")
    return numbers.astype(np.intp, copy=False)
