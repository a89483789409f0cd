"""attrs validators whose messages say what is allowed."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from attrs import Attribute, frozen

from ensemblekit.contracts.errors import RecipeError


@frozen
class Validator:
    """Accepts what passes `test`, and the values in `others`."""

    test: Callable[[Any], bool]
    allowed: str
    others: tuple[Any, ...]

    def __call__(self, part: Any, attribute: Attribute[Any], value: Any) -> None:
        if not self._accepts(value):
            self.check(f"{type(part).__name__}: {attribute.name}", value)

    def check(self, name: str, value: Any) -> None:
        """The same check for a function's argument."""
        if not self._accepts(value):
            wanted = " or ".join(filter(None, [self.allowed, *map(repr, self.others)]))
            raise RecipeError(f"{name} must be {wanted}, not {value!r}.")

    def _accepts(self, value: Any) -> bool:
        value = bool(value) if isinstance(value, np.bool_) else value
        return self.test(value) or any(isinstance(value, type(other)) and value == other for other in self.others)


def accepting(test: Callable[[Any], bool], allowed: str, *others: Any) -> Validator:
    """Accept what passes `test`, described as `allowed`, and the values in `others`."""
    return Validator(test, allowed, others)


def is_number(value: Any, kind: type = Real) -> bool:
    is_plain = type(value) is int or (type(value) is float and kind is Real)  # far quicker than the abstract classes
    return (is_plain or (isinstance(value, kind) and not isinstance(value, bool))) and -math.inf < value < math.inf


def one_of(*choices: Any) -> Validator:
    """Accept only these values.

    >>> import attrs
    >>> @attrs.frozen
    ... class Example:
    ...     side = attrs.field(validator=one_of("left", "right"))
    >>> Example('up')
    Traceback (most recent call last):
    ensemblekit.contracts.errors.RecipeError: Example: side must be 'left' or 'right', not 'up'.
    """
    return accepting(lambda _: False, "", *choices)


def integer(least: int, *others: Any, most: float = math.inf) -> Validator:
    """Accept an integer from `least` to `most`, or one of `others`.

    >>> import attrs
    >>> @attrs.frozen
    ... class Example:
    ...     depth = attrs.field(validator=integer(1, None))
    >>> Example(0)
    Traceback (most recent call last):
    ensemblekit.contracts.errors.RecipeError: Example: depth must be an integer of at least 1 or None, not 0.
    """
    allowed = f"an integer of at least {least}" if most == math.inf else f"an integer from {least} to {most}"
    return accepting(lambda value: is_number(value, Integral) and least <= value <= most, allowed, *others)


def number(low: float, high: float = math.inf, *others: Any, exclusive: bool = False) -> Validator:
    """Accept a finite number between `low` and `high`, or one of `others`.

    >>> import attrs
    >>> @attrs.frozen
    ... class Example:
    ...     rate = attrs.field(validator=number(0, exclusive=True))
    >>> Example(0)
    Traceback (most recent call last):
    ensemblekit.contracts.errors.RecipeError: Example: rate must be a number above 0, not 0.
    """
    allowed = f"a number {'above' if exclusive else 'of at least'} {low}"
    if high < math.inf:
        allowed += f" and {'below' if exclusive else 'at most'} {high}"

    def test(value: Any) -> bool:
        return is_number(value) and (low < value < high if exclusive else low <= value <= high)

    return accepting(test, allowed, *others)


def share_or_count(*others: Any, least: int = 1) -> Validator:
    """Accept a float in (0, 1], which is a share, an integer, which is a count, or one of `others`.

    >>> import attrs
    >>> @attrs.frozen
    ... class Example:
    ...     rows = attrs.field(validator=share_or_count())
    >>> Example(1.5)
    Traceback (most recent call last):
    ensemblekit.contracts.errors.RecipeError: Example: rows must be a share in (0, 1] or a count of at least 1, not 1.5.
    """

    def test(value: Any) -> bool:
        return is_number(value) and bool(value >= least if is_number(value, Integral) else 0 < value <= 1)

    return accepting(test, f"a share in (0, 1] or a count of at least {least}", *others)


def size_of(share_or_count: float, total: int, rounding: Callable[[float], int] = int) -> int:
    """The count that a `share_or_count` parameter stands for; at least 1.

    >>> size_of(0.25, 200), size_of(7, 200)
    (50, 7)
    """
    is_count = type(share_or_count) is int or (
        type(share_or_count) is not float and isinstance(share_or_count, Integral)
    )
    return int(share_or_count) if is_count else max(1, rounding(share_or_count * total))
