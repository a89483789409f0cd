"""Finding how fast the response changes in each direction, from trial fits with few waves and rows."""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Floats, Ints
from ensemblekit.kernels.sine import wave_heights
from ensemblekit.learners.smooth.ridge import Ridge, Rows, fit_ridge

FIRST_SIZE, RESIZING, MOST_STEPS = 1.4, 1.7, 3
COST_PER_COLUMN = 2.0  # Akaike's price of a parameter; without it, few rows of many columns are stretched to fit noise
TRUST_IN_PAIRS = 0.75
ROWS_FOR_SLOPES = 500


class Trial(NamedTuple):
    stretch: Floats
    ridge: Ridge


def find_stretch(rows: Rows, draws: Floats, phases: Floats, columns: Ints) -> Floats:
    """(axes, axes): what turns the random `draws` into frequencies. `columns` has each axis's column.

    Directions are stretched by the last fit's slope along them (Radhakrishnan and others, 2024). Then all are resized.
    """
    covariance = np.atleast_2d(np.cov(rows.points.T, bias=True))

    def trial(stretch: Floats) -> Trial:
        return Trial(stretch, fit_ridge(rows, stretch @ draws, phases))

    def sized(stretch: Floats) -> Floats:
        resized: Floats = stretch * FIRST_SIZE / (np.sqrt(abs((stretch * (covariance @ stretch)).sum())) or 1.0)
        return resized

    best, margin = trial(sized(np.eye(len(draws)))), COST_PER_COLUMN * len(np.unique(columns))
    for _ in range(MOST_STEPS):
        slopes = slope_products(rows.points, best.stretch @ draws, phases, best.ridge.amplitudes)
        new = trial(sized(_root(_steadied(slopes, columns))))
        if new.ridge.cost >= best.ridge.cost - margin:
            break
        best, margin = new, 0.0
    unresized = best
    for factor in (RESIZING, 1 / RESIZING):
        for _ in range(MOST_STEPS):
            new = trial(best.stretch * factor)
            if new.ridge.cost >= best.ridge.cost - 1:
                break
            best = new
        if best is not unresized:
            break
    return best.stretch


def slope_products(points: Floats, frequencies: Floats, phases: Floats, amplitudes: Floats) -> Floats:
    """(axes, axes): the outer product of the waves' gradient with itself, summed over outputs and some points."""
    cosines = wave_heights(points[:ROWS_FOR_SLOPES], frequencies, phases + np.pi / 2)
    slopes = np.vstack([cosines @ (frequencies * own).T for own in amplitudes.T])
    products: Floats = slopes.T @ slopes
    return products


def _steadied(products: Floats, columns: Ints) -> Floats:
    """Pulled towards one slope for each column, which takes fewer rows to estimate."""
    by_column = np.bincount(columns, np.diag(products))[columns] / np.bincount(columns)[columns]
    return TRUST_IN_PAIRS * products + (1 - TRUST_IN_PAIRS) * np.diag(by_column)


def _root(products: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(products)
    root: Floats = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    return root
