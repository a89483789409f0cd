"""mboost's glmboost and gamboost."""

from attrs import evolve

from ensemblekit import Stagewise
from ensemblekit.combiners import WeightedSum
from ensemblekit.losses import Logistic, Squared
from ensemblekit.samplers import Reweight
from ensemblekit.steps import Constant, LineSearch
from ensemblekit_linear.learners import Linear, Spline

_REGRESSOR = Stagewise(learner=Linear(), loss=Squared(), step=Constant(), combiner=WeightedSum(), learning_rate=0.1)
# A plain Newton step can overshoot once the classes are nearly separated.
_CLASSIFIER = evolve(_REGRESSOR, loss=Logistic(), sampler=Reweight(), step=LineSearch())

RECIPES = {
    "linear_regressor": _REGRESSOR,
    "linear_classifier": _CLASSIFIER,
    "spline_regressor": evolve(_REGRESSOR, learner=Spline()),
    "spline_classifier": evolve(_CLASSIFIER, learner=Spline()),
}
