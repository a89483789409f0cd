"""Ridge regression on the heights of waves, with the penalty that makes the targets most probable."""

from typing import NamedTuple

import numpy as np
import scipy

from ensemblekit.contracts import Floats
from ensemblekit.contracts.workers import blocks
from ensemblekit.kernels.sine import wave_heights

LOG_NOISE_RANGE = (-14.0, 7.0)  # of the noise's variance over the function's
LEAST_UNEXPLAINED = 1e-12
ROWS_PER_BLOCK = 1024


class Rows(NamedTuple):
    """What is fitted. The weights have mean 1."""

    points: Floats
    response: Floats
    weight: Floats


class Ridge(NamedTuple):
    """`cost` is -2 times the log of the marginal likelihood, up to a constant."""

    cost: float
    amplitudes: Floats
    constant: Floats
    explained: float


def fit_ridge(rows: Rows, frequencies: Floats, phases: Floats) -> Ridge:
    n_rows, n_waves = len(rows.points), len(phases)
    means, products = _moments(rows, frequencies, phases)
    gram, with_response = np.asfortranarray(products[:n_waves, :n_waves]), products[:n_waves, n_waves:]
    total = max(np.trace(products[n_waves:, n_waves:]), np.finfo(float).tiny / LEAST_UNEXPLAINED)
    tried: list[Ridge] = []

    def cost(log_noise: float) -> float:
        penalty, penalised = np.exp(log_noise) * n_waves / 2, gram.copy("F")
        penalised[np.diag_indices(n_waves)] += penalty
        factor = scipy.linalg.cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)
        amplitudes = scipy.linalg.cho_solve(factor, with_response, check_finite=False)
        explained = (amplitudes * with_response).sum() / total
        misfit = n_rows * np.log(max(1 - explained, LEAST_UNEXPLAINED))
        complexity = np.log(np.diag(factor[0]) ** 2 / penalty).sum()
        tried.append(Ridge(misfit + complexity, amplitudes, means[n_waves:] - means[:n_waves] @ amplitudes, explained))
        return tried[-1].cost

    scipy.optimize.minimize_scalar(cost, bounds=LOG_NOISE_RANGE, method="bounded", options={"xatol": 0.7})
    return min(tried, key=lambda ridge: ridge.cost)


def _moments(rows: Rows, frequencies: Floats, phases: Floats) -> tuple[Floats, Floats]:
    """The weighted means and centred products of the heights and the response, side by side."""
    width, is_weighted = len(phases) + rows.response.shape[1], np.ptp(rows.weight) > 0
    sums, products = np.zeros(width), np.zeros((width, width))
    for some in blocks(len(rows.points), ROWS_PER_BLOCK):
        block = np.hstack([wave_heights(rows.points[some], frequencies, phases), rows.response[some]])
        sums += rows.weight[some] @ block
        if is_weighted:
            block *= np.sqrt(rows.weight[some, None])
        products += block.T @ block
    means = sums / rows.weight.sum()
    return means, products - np.outer(sums, means)
