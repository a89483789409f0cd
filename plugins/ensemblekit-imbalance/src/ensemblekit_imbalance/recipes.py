"""The usual ensembles for rare classes, at imbalanced-learn's default sizes."""

from attrs import evolve

from ensemblekit import Parallel, Stagewise
from ensemblekit.combiners import Mean, WeightedSum
from ensemblekit.learners import Cart, Stump
from ensemblekit.losses import Exponential
from ensemblekit.samplers import Reweight
from ensemblekit.steps import LineSearch
from ensemblekit_imbalance.balanced_bootstrap import BalancedBootstrap

_UNDERSAMPLE = BalancedBootstrap(replace=False)
_ADABOOST = Stagewise(
    learner=Stump(),
    loss=Exponential(),
    sampler=Reweight(),
    step=LineSearch(),
    combiner=WeightedSum(),
    output="label",
    init="zero",
    n_estimators=50,
)

BALANCED_FOREST = Parallel(learner=Cart(max_features="sqrt"), sampler=BalancedBootstrap(), combiner=Mean())
# A member is fitted to balanced rows but judged on all, so many are worse than chance. Stopping at the first of those
# would leave one or two stumps, or none.
RUSBOOST = evolve(_ADABOOST, sampler=[Reweight(), _UNDERSAMPLE], step=LineSearch(on_failure="reset"))
EASY_ENSEMBLE = Parallel(learner=_ADABOOST, sampler=_UNDERSAMPLE, combiner=Mean(), n_estimators=10)
