"""A tree's splits."""

from attrs import define

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.binning import Binning

LEFT, RIGHT, COLUMN, RULE = range(4)  # a row of a tree's splits


@define(eq=False)
class Shape:
    """A tree without its leaf values.

    Attributes:
        splits: (splits, 4): left child, right child, column and rule. A child is a later split's index, or `~row` of
            the tree's values. Each leaf has its own row, except that a finished tree's pure leaves share their class's.
        level_sets: The bit sets of the categorical splits.
        planes: For an oblique tree, each split's threshold, columns and coefficients.
        centres: For an oblique tree, each code's standardised value.
        gain: The gain of all splits together.
        gain_shares: (splits,) of float32.
        leaf_shares: (leaves,) of float32: each one's share of the training weight, in the order of `splits`.
    """

    binning: Binning
    splits: Ints
    level_sets: Array
    planes: Floats
    centres: Floats | None
    gain: float
    gain_shares: Array
    leaf_shares: Array
