"""The arrays that a tree grows in.

A node's *total* sums its rows as floats: their count, their weight, and the weighted response of each output. All
values lie on a grid (see `kernels.grid`), so totals add and subtract exactly. `cells` has the same sums as integers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import read_only

COUNT, WEIGHT, OUTPUTS = 0, 1, 2  # lanes of a total
WEIGHT_GRID, RESPONSE_GRID, NOISE = 0, 1, 2  # the noise, Σg² / Σh, is about the gain of a random split
NONE = -1
WORD = 4  # bytes of codes
BLOCK, TILE_WORDS, HALF_TILE = 2052, 8, 4  # a histogram is filled from this many rows and words at a time
AHEAD = 32  # rows between asking memory for a row and using it
VECTOR, FLAG_RUN = 32, 64  # codes and flags that are read at once
FEW_ROWS = 32  # the most in a node that is screened
SHORT_COLUMN = 8  # stored columns of up to this many cells are scored in batches
PENDING_LANES, READY_LANES = 4000, 500  # a batch is full past these, which keeps it in the first-level cache
BYTE_CELLS = 256
ROWS_PER_TASK = 4  # of the nodes' arrays: one for each sibling's best split, and padding
SET_BYTES = 32  # a bit for each code of a categorical column

NODE = np.dtype(
    [
        ("gain", "f8"),  # of the best split found so far
        ("column", "i8"),  # that split; see `routing`
        ("rule", "i8"),
        ("rank", "i8"),  # where its column came in the draw; the earliest wins a tie
        ("constant", "i8"),  # a bit for each of the first 64 columns that is known to have one code here
        ("lower", "f8"),  # bounds on the value, from monotone constraints above
        ("upper", "f8"),
        ("depth", "i4"),
        ("child", "i4"),  # the left one, with the right one next to it; NONE for a leaf
        ("slot", "i4"),  # its stored histogram, or NONE
        ("is_open", "i4"),  # whether a split is to be searched for
        ("number", "i4"),  # in the finished tree: a split's index, or ~leaf
    ],
    align=True,
)

#: A column in a batch: its draw, the bin that its code 0 has, and where its cells are.
SEGMENT = np.dtype([(name, "i8") for name in ("column", "rank", "base", "start", "stop")], align=True)


class Targets(NamedTuple):
    """What to fit. An array that doesn't apply is empty."""

    weight: Floats  # (rows,)
    response: Floats  # (outputs, rows), weighted
    labels: Ints  # (rows,)
    counts: Ints  # (rows,)
    copies: Floats  # (rows,): the user's weights, which are in `response` as that many equal rows
    seed: int


NO_TARGETS = Targets(
    read_only(np.empty(0)),
    read_only(np.empty((0, 0))),
    read_only(np.empty(0, np.int32)),
    read_only(np.empty(0, np.int64)),
    read_only(np.empty(0)),
    0,
)


class Rules(NamedTuple):
    """How to grow."""

    n_outputs: int
    n_classes: int
    max_depth: int
    max_leaves: int
    best_first: bool
    min_rows_leaf: int
    min_rows_split: int
    min_weight_leaf: float
    min_gain: float
    leaf_penalty: float
    level_smoothing: float  # as a share of the root's weight
    level_penalty: float  # for each level of a categorical split, in units of noise
    tries: int  # columns, or planes, to search at each node
    most_tries: int  # if those can't be split
    shuffle: bool
    random_cuts: bool
    plane_size: int  # columns in an oblique split; 0 for splits on one column
    draws_cuts_first: bool  # whether a random cut needs only its column's lowest and highest code
    max_rows_screened: int  # as a small node
    stores_pairs: bool  # whether large nodes keep a histogram of running sums
    min_rows_stored: int  # smaller nodes sum their columns from the rows instead of keeping a histogram
    weight_bits: int  # see `cells`
    criterion: int  # the address of the compiled criterion
    screen: int  # and of `screen_small_node`, if any node may need it
    settings: Floats
    monotone: Ints  # (columns,) of -1, 0 and 1, or empty
    interactions: Ints  # (columns, words): a bit for each set of columns that may interact


class Nodes(NamedTuple):
    """The tree so far. A few rows after the last possible node hold each task's best splits."""

    info: Any  # NODE records
    totals: Floats  # (nodes, lanes)
    left_totals: Floats  # (nodes, lanes) for the best split, with only the node's own classes
    spans: Ints  # (nodes, shards, 2): where the node's rows are in `Growth.rows`
    level_sets: Array  # (nodes, SET_BYTES)
    planes: Floats  # (nodes, plane width)
    interactions: Ints  # (nodes, words): the sets that hold every column above the node


class Growth(NamedTuple):
    """All that the threads share."""

    table: Any
    targets: Targets
    rules: Rules
    nodes: Nodes
    entries: Ints  # (rows, 2 or more): a row's packed cell, with further outputs or else its class as the response
    scales: Floats  # the grids' rounders and the noise, by the indices above
    rows: Array  # (shards, capacity): each node's rows lie together
    histograms: Ints  # (slots, cells * PAIR)
    is_spent: Array  # (slots, all columns): whether a column is known to have no cut there
    partials: Ints  # (tasks, cells * PAIR): what each task has summed of one histogram
    stripes: Ints  # bounds of the runs of rows that are dealt to the shards in turn, so that sorted data divides evenly
    columns: Ints  # those allowed
    owners: Ints  # (all columns,): the task that searches each
    byte_shares: Ints  # (tasks + 1,): the packed bytes that hold each task's columns
    min_rows_divided: int  # smaller nodes' histograms are divided among the tasks by column
    draws: Ints  # (2, all columns): the order in which each of two siblings tries those allowed
    used_bytes: Ints  # for each word of packed codes, how many of its bytes reach to the last allowed column
    leaves: Ints  # (rows,): the result for the rows in the bag
    short_leaves: Array  # in its place, as bytes, if they fit


class Scratch(NamedTuple):
    """What each thread has to itself."""

    rows: Array  # one node's rows, from all shards
    cells: Ints  # their entries, flat
    lane_of_output: Ints  # in the node's cells
    total: Floats  # the node's, with only its own classes
    whole: Ints  # the same as a cell
    gathered: Array  # the rows' codes in one column
    shared: Ints  # (rows, 2): for a sparse column, each of them that it has, and where
    pending: Any  # SEGMENT records of the columns in the histogram
    histogram: Ints  # their cells; all zero between uses
    flags: Array  # which of them are filled
    filled: Ints  # those bins, in the order of the cuts
    running: Ints  # for each cut, the cell of everything to its left
    ready: Any  # SEGMENT records of columns that came as running sums
    ready_cells: Ints
    in_order: Ints  # 0, 1, 2, ...
    own_codes: Ints  # one column's filled codes
    shifted: Ints  # its running sums without the missing values
    sums: Floats  # cells as floats
    gains: Floats
    bounds: Floats  # for each draw of a screened node, its top gain; inf if unknown, and -inf if it can't win
    group: Array  # (FEW_ROWS + 1, VECTOR): the codes of a small node
    ranks: Array  # and their ranks
    block: Array  # the rows that are being summed
    words: Array  # their codes, in two halves
    packed: Ints  # and their entries
    projections: Floats
    codes: Array  # (1, rows): a column that is not stored densely, made for the rows at hand
    positions: Array  # (rows,): for sparse data, where each row is in `rows`, or NONE
    plane: Floats


def aligned(*shape: int) -> Ints:
    """Uninitialised integers that start on a cache line, so that no cell straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + 8, np.int64)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + size].reshape(shape)
