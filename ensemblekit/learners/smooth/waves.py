import numpy as np
from attrs import evolve, frozen

from ensemblekit.contracts import Features, Floats, Formula, Member
from ensemblekit.contracts.workers import blocks
from ensemblekit.kernels.sine import wave_heights
from ensemblekit.learners.smooth.axes import Axes

ROWS_PER_BLOCK = 256


@frozen(eq=False)
class Waves(Member):
    """`constant + sin(axes.points(values) @ frequencies + phases) @ amplitudes`.

    Attributes:
        frequencies: (axes, waves).
        amplitudes: (waves, outputs).
        quantiles: (some, columns): each column's evenly spaced quantiles, which stand in for it in SHAP values.
        gains: (columns,): each one's part in the squared error that the waves remove.
    """

    axes: Axes
    frequencies: Floats
    phases: Floats
    amplitudes: Floats
    constant: Floats
    quantiles: Floats
    gains: Floats

    def predict(self, features: Features) -> Floats:
        outputs, by_output = np.empty((len(features), len(self.constant))), np.ascontiguousarray(self.amplitudes.T)
        for rows in blocks(len(features), ROWS_PER_BLOCK):
            heights = wave_heights(self.axes.points(dense(features.take(rows))), self.frequencies, self.phases)
            outputs[rows] = np.einsum("rw,ow->ro", heights, by_output) + self.constant
        return outputs

    def formula(self) -> Formula:
        if not len(self.frequencies):  # no column varies
            return Formula(self.constant + np.sin(self.phases) @ self.amplitudes)
        return Formula(self.constant, waves=evolve(self, constant=np.zeros_like(self.constant)))

    def mixed(self, mixing: Floats) -> Waves:
        """Waves whose outputs are these ones' times a matrix."""
        return evolve(self, amplitudes=self.amplitudes @ mixing, constant=self.constant @ mixing)


def dense(features: Features) -> Floats:
    values: Floats = features.values.toarray() if features.is_sparse else features.values
    return values
