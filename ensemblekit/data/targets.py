"""Checking what comes with X, row by row: targets, weights and side data."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning

from ensemblekit.contracts import Array, DataError, Floats, Ints
from ensemblekit.contracts.warning import warn
from ensemblekit.data.lazy import refuse_dask
from ensemblekit.data.raw import Levels, Numbers, distinct, read_array

MAX_CLASSES = 5000
MAX_MAGNITUDE = 1e50  # of a target or weight; sums of their squares must stay finite


def per_row(values: Any, name: str, n_rows: int) -> Array:
    """An array with one entry for each row of X."""
    if values is None:
        raise DataError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    refuse_dask(values, name)
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), None, values.data) if values.mask.any() else values.data  # type: ignore[call-overload]
    try:
        array = values.toarray() if issparse(values) else np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} must be an array with one entry for each row of X.") from error
    if (
        array.dtype.kind in "US"
        and isinstance(values, list | tuple)
        and not all(isinstance(item, str | bytes) for item in values)
    ):
        array = np.array(values, object)  # NumPy would turn NaN among text into the label "nan"
    if array.ndim == 0 or len(array) != n_rows:
        raise DataError(
            f"X has {n_rows} rows, but {name} has {len(array) if array.ndim else 'a single value'}: "
            "inconsistent numbers of samples."
        )
    return array


def finite_numbers(array: Array, name: str) -> Floats:
    raw = read_array(array.ravel(), name)
    if not isinstance(raw, Numbers) or raw.unit != "numbers":
        row = next((row for row, value in enumerate(array.ravel()) if isinstance(value, str)), 0)
        raise DataError(
            f"{name} must hold numbers, but row {row // (array.size // len(array))} has {array.ravel()[row]!r}."
        )
    numbers = np.array(raw.values, float).reshape(array.shape)
    if not -MAX_MAGNITUDE <= numbers.min() <= numbers.max() <= MAX_MAGNITUDE:
        row = int(np.argmin((np.abs(numbers) <= MAX_MAGNITUDE).reshape(len(numbers), -1).all(axis=1)))
        problem = (
            "is missing (NaN)" if np.isnan(numbers[row]).any() else f"is infinite or too large (above {MAX_MAGNITUDE})"
        )
        raise DataError(f"{name} {problem} in row {row}. Drop such rows, or fill them in.")
    return numbers


def read_weights(given: Any, name: str, n_rows: int) -> Floats | None:
    if given is None:
        return None
    array = per_row(np.full(n_rows, given) if np.isscalar(given) else given, name, n_rows)
    if array.ndim != 1:
        raise DataError(f"{name} must be one number per row, not shape {array.shape}.")
    weight = finite_numbers(array, name)
    if weight.min() < 0:
        row = int(np.argmax(weight < 0))
        raise DataError(f"{name} can't be negative, but row {row} has {weight[row]}.")
    if weight.max() < 1 / MAX_MAGNITUDE:
        raise DataError(f"Every {name} is zero, or below {1 / MAX_MAGNITUDE}. At least one row must have weight.")
    return weight


def read_amounts(y: Any, name: str, n_rows: int, rows: Ints | None) -> Floats:
    """A regression target, as (rows,) or (rows, targets). A row without weight may have any target."""
    array = per_row(y, name, n_rows)
    if array.ndim > 2 or array.size == 0:
        raise DataError(f"{name} must be (rows,) or (rows, targets), not shape {array.shape}.")
    if rows is None:
        return finite_numbers(array, name)
    stand_ins = np.full(n_rows, rows[0])  # so that an error names the row as the user counts it
    stand_ins[rows] = rows
    return finite_numbers(array[stand_ins], name)[rows]


def read_labels(y: Any, name: str, n_rows: int, rows: Ints | None) -> tuple[Array, Ints]:
    """The sorted distinct labels, and each row's number among them."""
    array = per_row(y, name, n_rows)
    if array.ndim == 2 and array.shape[1] == 1:
        warn_of_column_vector()
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(f"A classifier takes one label per row, but {name} has shape {array.shape}.")
    classes, codes = _distinct_labels(array if rows is None else array[rows], name)
    is_absent = np.append(_are_absent(classes), True)  # the last is for the code -1
    if is_absent[:-1].any() or codes.min() < 0:
        row = int(np.argmax(is_absent[codes]))
        raise DataError(
            f"{name} is missing (NaN) or infinite in row {row if rows is None else rows[row]}. Drop such rows."
        )
    amounts = classes.astype(float) if isinstance(classes[0], Decimal) else classes
    if amounts.dtype.kind in "fc" and (amounts != amounts.round()).any():
        example = classes[amounts != amounts.round()][0]
        raise DataError(
            f"Unknown label type: continuous. {name} has values such as {example}. Use a regressor, or text labels."
        )
    return classes, codes


class LabelTally(NamedTuple):
    """The distinct labels of some rows, and if they are wanted their `class_totals`."""

    labels: Array
    n_rows: int
    totals: Floats | None

    @classmethod
    def joined(cls, parts: Sequence[LabelTally]) -> LabelTally:
        if len(parts) == 1:
            return parts[0]
        labels, codes = _distinct_labels(np.concatenate([part.labels for part in parts]), "y")
        totals = [part.totals.ravel() for part in parts if part.totals is not None]
        n_rows = sum(part.n_rows for part in parts)
        return cls(labels, n_rows, class_totals(codes.repeat(2), np.concatenate(totals)) if totals else None)


def class_totals(codes: Ints, weight: Floats | None) -> Floats:
    """(classes, 2): each one's weight, and what rounding left of it, so that the order of the rows doesn't matter."""
    counts = np.bincount(codes)
    if weight is None:
        return np.column_stack([counts, np.zeros(len(counts))])
    by_class = np.split(weight[np.argsort(codes.astype(np.uint16), kind="stable")], np.cumsum(counts)[:-1])
    return np.array([(total := math.fsum(own.data), math.fsum(np.r_[own, -total].data)) for own in by_class])


def warn_of_column_vector() -> None:
    warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)


def check_classes(classes: Array, n_rows: int) -> None:
    if len(classes) < 2:
        raise DataError(
            f"y has only one class, {classes.tolist()[0]!r}, in its {n_rows} sample(s) with weight. A "
            "classifier needs two."
        )
    if len(classes) > MAX_CLASSES or (len(classes) > 100 and len(classes) > n_rows / 2):
        raise DataError(
            f"y has {len(classes)} classes in {n_rows} rows, so it looks continuous: use a regressor. The limit is "
            f"{MAX_CLASSES} classes, and above 100 they need two rows each on average."
        )


def _are_absent(classes: Array) -> Array:
    if classes.dtype.kind in "US":
        is_blank: Array = np.strings.str_len(np.strings.strip(classes)) == 0
        return is_blank
    is_absent: Array = ~np.isfinite(classes) if classes.dtype.kind in "fM" else np.zeros(len(classes), bool)
    return is_absent


def _distinct_labels(array: Array, name: str) -> tuple[Array, Ints]:
    if array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < 1 << 16:  # the usual case needs no sort
        numbers = array.astype(np.intp, copy=False)
        is_present = np.bincount(numbers) > 0
        return np.flatnonzero(is_present).astype(array.dtype), (np.cumsum(is_present) - 1).take(numbers)
    if array.dtype.kind != "O":
        classes = np.unique(array)
        return classes, np.searchsorted(classes, array)
    found: Levels = distinct(array.tolist(), name)
    try:
        order = sorted(range(len(found.levels)), key=found.levels.__getitem__)
    except TypeError as error:
        raise DataError(
            f"{name} mixes labels that have no common order, such as {found.levels[:5]}. Use text or numbers."
        ) from error
    classes = np.array(
        [found.levels[index] for index in order],
        object if any(isinstance(level, str) for level in found.levels) else None,
    )
    return classes, np.append(np.argsort(order), -1)[found.codes]


def class_numbers(labels: list[Any], classes: Array, name: str = "y") -> Ints:
    """Each label's position among the training classes."""
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels if label not in numbers]:
        known = classes.tolist()[:20]
        raise DataError(f"{name} has labels that are not among the classes: {unknown[:5]}. Those are {known}.")
    return np.array([numbers[label] for label in labels], np.intp)
