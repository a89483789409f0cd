"""Penalties that give flexible bases equal degrees of freedom. Otherwise the most flexible would win every round.

Symmetric matrices are kept as bands: `band[d, i]` is the entry for the cells i + d and i.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import brentq

from ensemblekit.contracts import Floats
from ensemblekit_linear.bases import DEGREE, Basis, Curve, Levels

LOG_STRENGTHS = -20.0, 15.0


def penalty_band(basis: Basis, gram: Floats, df: float) -> Floats:
    """The penalty under which a fit with this Gram matrix has `df` degrees of freedom, if it would have more."""
    band = np.zeros_like(gram)
    if isinstance(basis, Levels):
        unit = gram[0].sum()
        band[0] = unit * _strength(gram[0] / (gram[0] + unit), df)
    elif isinstance(basis, Curve):
        size = basis.size - 1  # the cell for missing values is free
        lower = sum(np.diag(gram[shift, : size - shift], -shift) for shift in range(DEGREE + 1))
        roughness = _roughness(basis) * gram[0, :size].sum()
        roughness *= _strength(eigh(lower, lower + np.tril(roughness), eigvals_only=True).clip(0, 1), df)
        for shift in range(DEGREE):
            band[shift, : size - shift] = np.diag(roughness, -shift)
    return band


def _roughness(curve: Curve) -> Floats:
    """P-splines' squared second differences, adapted to uneven knots so that straight lines stay free."""
    knots = curve.padded_knots
    gaps = knots[DEGREE + 1 : -1] - knots[1 : -DEGREE - 1]
    gaps /= gaps.max()
    slopes = np.diff(np.eye(curve.size - 1), axis=0) / gaps[:, None]
    bends = np.diff(slopes, axis=0) * np.minimum(gaps[1:], gaps[:-1])[:, None]
    roughness: Floats = bends.T @ bends
    return roughness


def _strength(shares: Floats, df: float) -> float:
    """The penalty's multiplier. `shares` says how much of each direction a fit keeps under a multiplier of 1."""

    def excess(log_strength: float) -> float:
        return float(np.sum(shares / (shares + np.exp(log_strength) * (1 - shares)))) - df

    weakest, strongest = LOG_STRENGTHS
    if excess(weakest) <= 0 or excess(strongest) >= 0:
        return float(np.exp(weakest if excess(weakest) <= 0 else strongest))
    return float(np.exp(brentq(excess, weakest, strongest)))
