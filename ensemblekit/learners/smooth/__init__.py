"""A learner of smooth functions, which trees can only approach in steps."""

from ensemblekit.learners.smooth.axes import Axes
from ensemblekit.learners.smooth.learner import FourierRidge
from ensemblekit.learners.smooth.waves import Waves

__all__ = ["Axes", "FourierRidge", "Waves"]
