"""The usual ensembles for rare classes, at imbalanced-learn's default sizes."""

from attrs import evolve

from ensemblekit import Parallel, registry
from ensemblekit.combiners import Mean
from ensemblekit.learners import Cart
from ensemblekit.samplers import Reweight
from ensemblekit.steps import LineSearch
from ensemblekit_imbalance.balanced_bootstrap import BalancedBootstrap

_UNDERSAMPLE = BalancedBootstrap(replace=False)
_ADABOOST = registry.resolve("recipe", "ensemblekit:adaboost")

BALANCED_FOREST = Parallel(learner=Cart(max_features="sqrt"), sampler=BalancedBootstrap(), combiner=Mean())
# A member is fitted to balanced rows but judged on all, so many are worse than chance. Stopping at the first of those
# would leave one or two stumps, or none.
RUSBOOST = evolve(_ADABOOST, sampler=[Reweight(), _UNDERSAMPLE], step=LineSearch(on_failure="reset"))
EASY_ENSEMBLE = Parallel(learner=_ADABOOST, sampler=_UNDERSAMPLE, combiner=Mean(), n_estimators=10)
