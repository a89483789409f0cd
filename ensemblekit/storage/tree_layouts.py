"""How trees and their bins are stored. Kernels check no bounds, so every index that they follow is checked here."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Array, Floats, Ints
from ensemblekit.data.binning import Binning
from ensemblekit.storage.fields import Fields
from ensemblekit.trees.shape import Shape
from ensemblekit.trees.tree import Tree

# These belong to the format. If the engine's change, convert here.
CHILDREN, COLUMN, RULE = slice(0, 2), 2, 3
SET_BYTES, OBLIQUE = 32, -1


def write_binning(binning: Binning) -> dict[str, Any]:
    return {
        "table": binning.table,
        "starts": binning.starts.astype(np.int64),
        "n_bins": binning.n_bins.astype(np.int64),
        "is_categorical": binning.is_categorical,
    }


def read_binning(fields: Fields) -> Binning:
    table = fields.array("table", np.float64, None)
    is_categorical = fields.array("is_categorical", bool, None)
    starts = fields.array("starts", np.int64, len(is_categorical) + 1)
    n_bins = fields.array("n_bins", np.int64, len(is_categorical))
    sizes = np.diff(starts)
    is_divided = len(sizes) and starts[0] == 0 and starts[-1] == len(table) and (starts[1:] >= starts[:-1]).all()
    fields.require(is_divided, "starts", "ascending from 0 to the size of the table")
    is_counted = np.where(is_categorical, (n_bins >= 2) & (n_bins <= 8 * SET_BYTES), n_bins == sizes + 2)
    fields.require(is_counted.all(), "n_bins", "2 more than a column's edges, or at most 256 for levels")
    columns = np.repeat(np.arange(len(sizes)), sizes)
    is_code = is_categorical[columns]
    fields.require(_are_indices(table[is_code], n_bins[columns[is_code]]), "table", "codes below n_bins for levels")
    is_in_order = (table[1:] >= table[:-1]) | (columns[1:] != columns[:-1]) | is_code[1:]
    fields.require(is_in_order.all() and not np.isnan(table).any(), "table", "ascending in each ordered column")
    return Binning(table, starts, n_bins, is_categorical)


def write_tree(tree: Tree) -> dict[str, Any]:
    shape = tree.shape
    own = {
        "splits": shape.splits,
        "values": tree.values,
        "draws": tree.draws,
        "level_sets": shape.level_sets if len(shape.level_sets) else None,
        "planes": None if shape.centres is None else shape.planes,
        "gain_shares": shape.gain_shares,
        "leaf_shares": shape.leaf_shares,
    }
    unshared = {name: None if array is None else array.view() for name, array in own.items()}
    return {"binning": shape.binning, "centres": shape.centres, "gain": float(shape.gain), **unshared}


def read_tree(fields: Fields) -> Tree:
    binning = fields.get("binning", Binning)
    splits = fields.array("splits", np.int32, None, 4)
    values = fields.finite("values", None, None)
    draws = None if fields.is_null("draws") else fields.finite("draws", *values.shape)
    level_sets = np.empty((0, SET_BYTES), np.uint8)
    planes = np.empty((len(splits), 0))
    centres = None
    _check_children(fields, splits[:, CHILDREN], values)
    if fields.is_null("centres"):
        level_sets = (
            level_sets if fields.is_null("level_sets") else fields.array("level_sets", np.uint8, None, SET_BYTES)
        )
        _check_rules(fields, splits, binning, len(level_sets))
    else:
        centres = fields.array("centres", np.float64, int(binning.first_cell[-1]))
        planes = fields.finite("planes", len(splits), None)
        _check_planes(fields, splits, planes, len(binning.n_bins))
    if len(values) > len(splits) + 1:
        splits, values, draws = _with_a_row_per_leaf(splits, values, draws)
    gain_shares = fields.array("gain_shares", np.float32, len(splits))
    leaf_shares = fields.array("leaf_shares", np.float32, len(splits) + 1)
    shape = Shape(binning, splits, level_sets, planes, centres, fields.get("gain", float), gain_shares, leaf_shares)
    return Tree(shape, values, draws)


def _check_children(fields: Fields, children: Ints, values: Floats) -> None:
    fields.require(values.size and children.min(initial=0) >= -len(values), "values", "a row for every leaf")
    is_split, n_splits = children >= 0, len(children)
    is_later = (children > np.arange(n_splits)[:, None]) & (children < n_splits)
    is_tree = (is_later == is_split).all() and (np.bincount(children[is_split], minlength=n_splits)[1:] == 1).all()
    fields.require(is_tree, "splits", "a tree, in which each split but the first is the child of one earlier split")


def _check_rules(fields: Fields, splits: Ints, binning: Binning, n_level_sets: int) -> None:
    columns, rules = splits[:, COLUMN], splits[:, RULE]
    is_known = columns.min(initial=0) >= 0 and columns.max(initial=0) < len(binning.n_bins)
    fields.require(is_known, "splits", "on columns that the bins have")
    fields.require((rules >> 1 < binning.n_bins[columns]).all(), "splits", "cut at codes that their columns have")
    is_by_set = rules.min(initial=0) >= -n_level_sets and binning.is_categorical[columns[rules < 0]].all()
    fields.require(is_by_set, "splits", "by stored level sets, and by those only on categorical columns")


def _check_planes(fields: Fields, splits: Ints, planes: Floats, n_columns: int) -> None:
    is_oblique = (splits[:, COLUMN] == OBLIQUE) & (splits[:, RULE] == np.arange(len(splits)))
    fields.require(is_oblique.all(), "splits", "each by its own plane, in a tree with centres")
    is_whole = planes.shape[1] % 2 and _are_indices(planes[:, 1::2], n_columns) and (abs(planes[:, 2::2]) <= 1).all()
    fields.require(is_whole, "planes", "a threshold, then pairs of a column and a coefficient from -1 to 1")


def _with_a_row_per_leaf(splits: Ints, values: Floats, draws: Floats | None) -> tuple[Ints, Floats, Floats | None]:
    """The kernel for small trees numbers rows in a byte, so a tree must not have more rows than leaves."""
    splits = splits.copy()
    children = splits[:, CHILDREN]
    rows = ~children[children < 0] if len(splits) else np.zeros(1, np.int32)
    children[children < 0] = ~np.arange(len(rows))
    return splits, values[rows], None if draws is None else draws[rows]


def _are_indices(numbers: Floats, sizes: Array | int) -> bool:
    return bool(((numbers >= 0) & (numbers < sizes)).all() and (numbers == np.floor(numbers)).all())
