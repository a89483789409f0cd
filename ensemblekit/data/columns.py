"""What training learned about one column, and how later data is matched to that."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from ensemblekit.contracts import DataError, Floats, Ints
from ensemblekit.data.raw import EXACT_INTEGERS, NUMBER_TYPES, Levels, Numbers, Raw, as_levels, as_numbers, time_as_text

LOOKS_NUMERIC = re.compile(r"\s*[-+(]?[$€£]?\s?[-+]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?\s?[%$€£]?\)?\s*")
LARGE_BATCH = 100  # rows; in fewer, unseen levels may be chance
COMMON_ROWS = 20
FINE_ENOUGH = 255  # distinct values; with so many left, rounding blurs a column no more than its bins do
RARE_SHARE = 0.2  # if more of the training rows had a level to themselves, new levels are to be expected


class Census(NamedTuple):
    """What some rows of a column hold: its kind, as `Column` names them, and how many rows have each level."""

    kind: str
    levels: Sequence[Any] = ()
    counts: Ints = np.empty(0, int)
    is_declared: bool = False
    level_unit: str = "numbers"

    @classmethod
    def of(cls, name: Any, raw: Raw, is_declared: bool) -> Census:
        if _is_all_missing(raw):
            return cls("empty")
        if isinstance(raw, Numbers) and not is_declared:
            _refuse_merged_integers(name, raw)
            return cls(raw.unit)
        numbers = raw if isinstance(raw, Numbers) else as_numbers(raw)
        raw = as_levels(raw)
        kind = "ordered categories" if raw.is_ordered else "categories"
        return cls(
            kind, raw.levels, raw.counts(), is_declared or raw.is_declared, numbers.unit if numbers else "numbers"
        )


@frozen
class Column:
    """One column of the training data.

    Attributes:
        kind: `"categories"`, `"ordered categories"`, `"empty"`, or the unit of an ordered column.
        levels: For categories, the values in the order of their numbers.
        is_open_ended: Whether new levels are to be expected, as in an id column.
        level_unit: What levels that are numbers measure, such as `"dates"`.
    """

    name: Any
    kind: str = "numbers"
    levels: tuple[Any, ...] = ()
    is_open_ended: bool = False
    level_unit: str = "numbers"

    @classmethod
    def of(cls, name: Any, census: Census) -> Column:
        kind, levels, counts = census.kind, census.levels, census.counts
        if not levels:
            return cls(name, kind)
        if not census.is_declared:
            _refuse_numbers_as_text(name, levels, counts)
        if kind == "categories":
            seen = {level for level, count in zip(levels, counts, strict=True) if count}
            levels = sorted(seen, key=lambda level: (isinstance(level, str), level))
        return cls(name, kind, tuple(levels), bool(np.sum(counts == 1) > RARE_SHARE * counts.sum()), census.level_unit)

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The levels as people read them: times are text."""
        unit = self.level_unit
        return self.levels if unit == "numbers" else tuple(time_as_text(level, unit) for level in self.levels)

    def encode(self, raw: Raw, refuse_unknown: bool = False) -> Floats:
        """Each row's value, or the number of its level; NaN for missing and for an unseen level."""
        if self.levels:
            return self._level_numbers(as_levels(raw), refuse_unknown)
        numbers = raw if isinstance(raw, Numbers) else as_numbers(raw)
        if numbers and numbers.unit == self.kind:
            return numbers.values
        if self.kind == "empty" or _is_all_missing(raw):
            return np.full(len(raw[0]), np.nan)
        if numbers:
            raise DataError(
                f"Column {self.name!r} held {self.kind} in training, but now holds {numbers.unit}. Convert it."
            )
        assert isinstance(raw, Levels)
        example = next((level for level in raw.levels if isinstance(level, str)), raw.levels[0])
        raise DataError(
            f"Column {self.name!r} held {self.kind} in training, but now holds text such as {example!r}. Convert it."
        )

    def would_lose(self, raw: Raw) -> bool:
        """Whether values that a tree could learn from would be read as missing."""
        if self.kind == "empty":
            return not _is_all_missing(raw)
        levels = as_levels(raw)
        is_lost = np.isnan(self.encode(levels)) & (levels.codes >= 0)
        return bool(np.bincount(levels.codes[is_lost]).max(initial=0) >= COMMON_ROWS)

    def encode_plain(self, value: Any) -> float | None:
        """`encode` for a single number, known level or None, without arrays; None for anything else."""
        kind = type(value)
        if kind is str:
            return self._numbers.get(value)
        if kind not in NUMBER_TYPES:
            return np.nan if value is None else None
        if self.kind == "numbers" or value != value:
            return float(value)
        return self._numbers.get(value) if abs(float(value)) < EXACT_INTEGERS else None

    def respellings(self, raw: Raw) -> dict[str, str]:
        """For text that matches a level only loosely, that level."""
        texts = [level for level in as_levels(raw).levels if isinstance(level, str) and level not in self._numbers]
        matches = {text: self.loose_numbers.get(_loosely(text)) for text in texts}
        levels = {text: self.levels[number] for text, number in matches.items() if number is not None}
        return {text: level for text, level in levels.items() if isinstance(level, str)}

    def _level_numbers(self, raw: Levels, refuse_unknown: bool) -> Floats:
        numbers = [self._numbers.get(level) for level in raw.levels]
        if None in numbers:
            loose = self.loose_numbers
            numbers = [
                loose.get(_loosely(level)) if found is None else found
                for level, found in zip(raw.levels, numbers, strict=True)
            ]
        if refuse_unknown and None in numbers and not self.is_open_ended:
            counts = raw.counts()
            is_unseen = np.array([found is None for found in numbers])
            if counts.sum() >= LARGE_BATCH and counts[is_unseen].sum() > counts.sum() / 2:
                examples = [raw.levels[index] for index in np.argsort(-counts * is_unseen)[: min(3, is_unseen.sum())]]
                raise DataError(
                    f"Most rows of column {self.name!r} have levels that training never saw, such as {examples}; it "
                    f"saw {list(self.labels[:3])} and the like. Recode them, or set on_unknown='missing' to treat "
                    "them as missing."
                )
        return raw.spread([np.nan if found is None else found for found in numbers])

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {level: number for number, level in enumerate(self.levels)}

    @cached_property
    def loose_numbers(self) -> dict[str, int | None]:
        """By spelling without case or outer spaces, or to float32's digits; None where two levels share one."""
        numbers: dict[str, int | None] = {}
        for number, level in enumerate(self.levels):
            numbers[_loosely(level)] = None if _loosely(level) in numbers else number
        return numbers


def _loosely(level: Any) -> str:
    return f"{level:.7g}" if isinstance(level, float) else str(level).strip().casefold()


def _is_all_missing(raw: Raw) -> bool:
    if isinstance(raw, Levels):
        return not len(raw.codes) or bool(raw.codes.max() < 0)
    return bool(np.isnan(raw.values[:1]).all() and np.isnan(raw.values).all())


def _refuse_merged_integers(name: Any, raw: Numbers) -> None:
    is_wide = raw.values.dtype.kind in "iu" and max(-int(raw.values.min()), int(raw.values.max())) > EXACT_INTEGERS
    if not is_wide and not raw.exact:
        return
    n_given = int(np.count_nonzero(as_levels(raw).counts()))
    n_left = len(as_levels(Numbers(raw.values.astype(float))).levels)
    if n_left < min(n_given, FINE_ENOUGH):
        raise DataError(
            f"Column {name!r} has integers above 2**53, which floats round: its {n_given} values would become "
            f"{n_left}. Subtract the smallest; or, if these are ids, pass categorical_features=[{name!r}]."
        )


def _refuse_numbers_as_text(name: Any, levels: Sequence[Any], counts: Ints) -> None:
    is_numeric = np.array([not isinstance(level, str) or bool(LOOKS_NUMERIC.fullmatch(level)) for level in levels])
    is_numeric &= counts > 0
    if counts[is_numeric].sum() > counts.sum() / 2 or is_numeric.sum() > max(10, np.count_nonzero(counts) / 2):
        texts = [level for level in levels if isinstance(level, str)] or levels
        example = next((text for text in texts if not re.fullmatch(r"-?\d+(\.\d+)?", str(text))), texts[0])
        raise DataError(
            f"Column {name!r} is mostly numbers but holds text, such as {example!r}. Convert it to numbers, with "
            f"missing values as NaN or None; or, if these are categories, pass categorical_features=[{name!r}]."
        )
