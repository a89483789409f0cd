"""Oblique splits: a random combination of columns, binned afresh in each node and then cut like any column."""

import numpy as np

from ensemblekit.contracts import DataError, Features
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.draws import FOR_PLANE, uniform
from ensemblekit.trees.routing import plane_term
from ensemblekit.trees.state import COUNT, Growth, Scratch
from ensemblekit.trees.table import Table

PLANE_BINS = 256


def with_centres(table: Table, features: Features, binning: Binning, standardize: bool) -> Table:
    if table.sparse:
        raise DataError(
            "combine_features standardises the columns, which would fill a sparse matrix. Pass X.toarray()."
        )
    whole = features.origin
    centres = whole.derived(
        (with_centres, binning, standardize), lambda: _centres(binning, binning.codes(whole), whole.weight, standardize)
    )
    return table._replace(centres=centres)


def _centres(binning: Binning, by_column: Array, weight: Floats | None, standardize: bool) -> Floats:
    """Each cell's value, less its column's mean, and optionally over its deviation. Missing is 0; a level is NaN."""
    centres = np.zeros(binning.first_cell[-1])
    for column, codes in enumerate(by_column):
        own = centres[binning.first_cell[column] + 1 : binning.first_cell[column + 1]]
        edges = np.clip(binning.edges(column), -1e150, 1e150)
        if binning.is_categorical[column]:
            own[:] = np.nan
        elif len(edges):
            outer_widths = np.diff(edges)[[0, -1]] if len(edges) > 1 else np.maximum(np.abs(edges), 1)[[0, 0]]
            bounds = np.r_[edges[0] - outer_widths[0], edges, edges[-1] + outer_widths[1]]
            middles, mass = (bounds[1:] + bounds[:-1]) / 2, np.bincount(codes, weight, len(own) + 1)[1:]
            middles -= np.average(middles, weights=mass)
            own[:] = middles / (np.sqrt(np.average(middles**2, weights=mass)) or 1) if standardize else middles
    return centres


@helper
def _draw_plane(plane: Floats, columns: Ints, seed: int, node: int, rank: int) -> None:
    """Distinct columns, each with a coefficient from -1 to 1."""
    purpose = FOR_PLANE
    for term in range(1, len(plane), 2):
        plane[term + 1] = 2 * uniform(seed, node, rank, purpose) - 1
        is_repeat = True
        while is_repeat:
            plane[term] = columns[int(uniform(seed, node, rank, purpose + 1) * len(columns))]
            purpose += 2
            is_repeat = False
            for earlier in range(1, term, 2):
                is_repeat |= plane[earlier] == plane[term]


@inlined
def bin_projections(centres: Floats | None, growth: Growth, scratch: Scratch, node: int, rank: int) -> None:
    """Draw a plane, project the gathered rows on it, and code them in equal steps."""
    if centres is not None:
        table, rows, projections = growth.table, scratch.rows[: int(scratch.total[COUNT])], scratch.projections
        _draw_plane(scratch.plane, growth.columns, growth.targets.seed, node, rank)
        for k in range(len(rows)):
            projections[k] = 0.0
        for term in range(1, len(scratch.plane), 2):  # the same sums as `project`, a column at a time
            column, coefficient = u(scratch.plane[term]), scratch.plane[term + 1]
            codes, own_centres = table.by_column[column], centres[table.first_cell[column] :]
            for k in range(len(rows)):
                projections[k] += plane_term(own_centres, codes[rows[k]], coefficient)
        low, high = np.inf, -np.inf
        for k in range(len(rows)):
            low, high = (
                projections[k] if projections[k] < low else low,
                projections[k] if projections[k] > high else high,
            )
        scale = (PLANE_BINS - 1.5) / (high - low) if high > low else 0.0
        for k in range(len(rows)):
            scratch.codes[0, rows[k]] = 1 + int((projections[k] - low) * scale)


@inlined
def keep_plane(centres: Floats | None, plane: Floats, scratch: Scratch, last_left_code: int) -> None:
    """Copy the scratch plane, with its threshold halfway between the projections on either side of the cut."""
    if centres is not None:
        left, right = -np.inf, np.inf
        for k in range(int(scratch.total[COUNT])):
            goes_left = scratch.codes[0, scratch.rows[k]] <= last_left_code
            below, above = (
                choose(goes_left, scratch.projections[k], -np.inf),
                choose(goes_left, np.inf, scratch.projections[k]),
            )
            left, right = below if below > left else left, above if above < right else right
        middle = (left + right) / 2
        plane[0] = middle if middle < right else left
        for term in range(1, len(plane)):
            plane[term] = scratch.plane[term]
