"""Standard distributions of the noise in a log time.

For each row, a function gives minus the log of the density at `z` if the event was seen, and otherwise minus the
log of the chance of exceeding `z`; then its first and second derivatives.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, expit, log_ndtr

from ensemblekit.contracts import Array, Floats

Terms = tuple[Floats, Floats, Floats]
MAX_EXPONENT = 50.0


def normal(z: Floats, is_event: Array) -> Terms:
    hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))  # density over tail would be 0 / 0 far out
    return (
        np.where(is_event, (z**2 + np.log(2 * np.pi)) / 2, -log_ndtr(-z)),
        np.where(is_event, z, hazard),
        np.where(is_event, 1.0, (hazard * (hazard - z)).clip(0, 1)),
    )


def extreme_value(z: Floats, is_event: Array) -> Terms:
    capped = np.minimum(z, MAX_EXPONENT)
    hazard = np.exp(capped)
    return hazard * (1 + (z - capped)) - is_event * z, hazard - is_event, hazard


def logistic(z: Floats, is_event: Array) -> Terms:
    times, below = 1.0 + is_event, expit(z)
    return times * np.logaddexp(0, z) - is_event * z, times * below - is_event, times * below * expit(-z)


#: By the name of the distribution that the time itself then has.
NOISES: dict[str, Callable[[Floats, Array], Terms]] = {
    "lognormal": normal,
    "weibull": extreme_value,
    "loglogistic": logistic,
}
