"""A fitted member written out in terms of its trees."""

from typing import Any, NamedTuple

from attrs import frozen

from ensemblekit.contracts.arrays import Floats
from ensemblekit.contracts.link import Link


class Term(NamedTuple):
    """A formula times a weight. With `output`, the formula has one output, which is added to that one of the sum.

    >>> import numpy as np
    >>> Term(Formula(np.ones(1)), weight=0.1, output=2).output
    2
    """

    formula: Formula
    weight: float = 1.0
    output: int | None = None


@frozen(eq=False)
class Formula:
    """A member's outputs as `link(constant + offset + tree + waves + Σ terms)`, for explaining and exporting.

    Attributes:
        constant: (scores,).
        tree: A tree as `Cart` fits it, or None.
        waves: Waves as `FourierRidge` fits them, or None.
        has_offset: Whether the rows' offsets are added.
        quantile: If set, the terms give their weighted quantile instead of their sum.
        combined_by: If set, the name of what combines the terms, in a way that a formula can't state.
        codes: If set, the output is the row of `codes` for the class that scores highest.

    >>> import numpy as np
    >>> one = Formula(np.ones(1))
    >>> Formula(np.zeros(1), (Term(one, 0.5),), link=Link("exp")).terms[0].weight
    0.5
    """

    constant: Floats
    terms: tuple[Term, ...] = ()
    tree: Any = None
    waves: Any = None
    has_offset: bool = False
    quantile: float | None = None
    combined_by: str | None = None
    link: Link = Link()  # noqa: RUF009  (immutable)
    codes: Floats | None = None
