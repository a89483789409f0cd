"""Oblique splits: a random combination of columns, binned afresh in each node and then cut like any column."""

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.trees.draws import FOR_PLANE, uniform
from ensemblekit.trees.routing import project
from ensemblekit.trees.state import Scratch
from ensemblekit.trees.table import Table

PLANE_BINS = 256


def standardised_centres(binning: Binning, table: Table, weight: Floats | None) -> Floats:
    """Each cell's value, scaled so that its column has mean 0 and variance 1. Missing is 0; a level is NaN."""
    centres = np.zeros(table.first_cell[-1])
    for column, codes in enumerate(table.by_column):
        own = centres[table.first_cell[column] + 1 : table.first_cell[column + 1]]
        edges = np.clip(binning.edges(column), -1e150, 1e150)
        if binning.is_categorical[column]:
            own[:] = np.nan
        elif len(edges):
            outer_widths = np.diff(edges)[[0, -1]] if len(edges) > 1 else np.maximum(np.abs(edges), 1)[[0, 0]]
            bounds = np.r_[edges[0] - outer_widths[0], edges, edges[-1] + outer_widths[1]]
            middles, mass = (bounds[1:] + bounds[:-1]) / 2, np.bincount(codes, weight, len(own) + 1)[1:]
            middles -= np.average(middles, weights=mass)
            own[:] = middles / (np.sqrt(np.average(middles**2, weights=mass)) or 1)
    return centres


@helper
def draw_plane(plane: Floats, columns: Ints, seed: int, node: int, rank: int) -> None:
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
def bin_projections(table: Table, scratch: Scratch, n_rows: int) -> None:
    """Project the gathered rows on the scratch plane, and code them in equal steps."""
    low, high = np.inf, -np.inf
    for k in range(n_rows):
        value = project(scratch.plane, table.by_column, table.first_cell, table.centres, scratch.rows[k])
        scratch.projections[k], low, high = value, min(low, value), max(high, value)
    scale = (PLANE_BINS - 1.5) / (high - low) if high > low else 0.0
    for k in range(n_rows):
        scratch.projection_codes[u(scratch.rows[k])] = 1 + int((scratch.projections[k] - low) * scale)


@helper
def threshold_after(last_left_code: int, codes: Array, rows: Array, projections: Floats, n_rows: int) -> float:
    """Halfway between the projections on either side of a cut."""
    left, right = -np.inf, np.inf
    for k in range(n_rows):
        goes_left = codes[u(rows[k])] <= last_left_code
        left = max(left, projections[k] if goes_left else -np.inf)
        right = min(right, np.inf if goes_left else projections[k])
    middle = (left + right) / 2
    return middle if middle < right else left
