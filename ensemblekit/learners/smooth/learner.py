import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, DataError, Floats, Learner, Sample, integer
from ensemblekit.learners.smooth.axes import Axes
from ensemblekit.learners.smooth.blas import one_blas_thread
from ensemblekit.learners.smooth.ridge import Rows, fit_ridge
from ensemblekit.learners.smooth.stretching import find_stretch, slope_products
from ensemblekit.learners.smooth.waves import Waves, dense

MOST_AXES = 4_096  # the work grows with their cube
TRIAL_ROWS, TRIAL_WAVES = 2_000, 128
LEAST_DEVIATION = 0.3  # or the rare values of a mostly constant column would be far from everything
N_QUANTILES = 32


@frozen(repr=False, kw_only=True)
class FourierRidge(Learner):
    """A smooth function of all the columns: kernel ridge regression by random sine waves (Rahimi and Recht, 2007).

    It chooses its penalty and how fast it varies in each direction, takes categories and missing values, and keeps no
    training rows. For classes it fits the one-hot labels, so its outputs can leave [0, 1].

    Attributes:
        n_waves: More waves follow finer detail. The time grows with their square.
        max_rows: Of more rows, it fits a random choice of this many.

    >>> FourierRidge(n_waves=256)
    FourierRidge(n_waves=256)
    """

    n_waves: int = field(default=384, validator=integer(1))
    max_rows: int = field(default=20_000, validator=integer(2))

    def fit(self, sample: Sample, context: Context) -> Waves:
        _check_width(sample.n_columns)
        chosen = context.rng.permutation(np.flatnonzero(sample.bag_weight))[: self.max_rows]
        rows, weight = sample.rows[chosen], sample.bag_weight[chosen]
        values, response = dense(sample.features.take(rows)), sample.take(rows).response
        axes = Axes.learn(values[: 2 * TRIAL_ROWS], sample.features.n_levels, sample.columns)
        _check_width(len(axes.columns))
        with one_blas_thread():
            return self._fit_points(axes, values, response, weight, bool(sample.n_classes), context.rng)

    def _fit_points(
        self, axes: Axes, values: Floats, response: Floats, weight: Floats, has_one_unit: bool, rng: np.random.Generator
    ) -> Waves:
        points, mean = axes.points(values), np.average(response, axis=0, weights=weight)
        unit = np.abs(response - mean).max(axis=None if has_one_unit else 0, keepdims=True)
        unit = np.where(unit > 0, unit, 1.0)
        deviations = np.maximum(points.std(axis=0), LEAST_DEVIATION)
        deviations[len(axes.ordered) :] = 1.0
        rows = Rows(points / deviations, (response - mean) / unit, weight / weight.mean())

        draws = rng.normal(size=(points.shape[1], self.n_waves))
        phases = rng.uniform(0, 2 * np.pi, self.n_waves)
        some = Rows(*(array[:TRIAL_ROWS] for array in rows))
        draws = find_stretch(some, draws[:, :TRIAL_WAVES], phases[:TRIAL_WAVES], axes.columns) @ draws
        ridge = fit_ridge(rows, draws, phases)

        effects = np.diag(slope_products(rows.points, draws, phases, ridge.amplitudes)) * rows.points.var(axis=0)
        gain = ridge.explained * np.einsum("r,ro,ro", weight, response - mean, response - mean)
        return Waves(
            axes=axes,
            frequencies=draws / deviations[:, None],
            phases=phases,
            amplitudes=ridge.amplitudes * unit,
            constant=mean + ridge.constant * unit[0],
            quantiles=_quantiles(values[: 2 * TRIAL_ROWS]),
            gains=np.bincount(axes.columns, gain * effects / (effects.sum() or 1.0), values.shape[1]).astype(float),
        )


def _check_width(n_axes: int) -> None:
    if n_axes > MOST_AXES:
        raise DataError(f"FourierRidge takes at most {MOST_AXES:,} columns and levels, not {n_axes:,}. Select fewer.")


def _quantiles(values: Floats) -> Floats:
    ranks = (np.arange(N_QUANTILES) + 0.5) * len(values) / N_QUANTILES
    quantiles: Floats = np.sort(values, axis=0)[ranks.astype(np.intp)].astype(float)
    return quantiles
