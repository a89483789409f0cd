"""Newton boosting with a tree for each parameter of the distribution."""

from attrs import evolve

from ensemblekit import Stagewise
from ensemblekit.combiners import WeightedSum
from ensemblekit.learners import Cart, PerOutput
from ensemblekit.samplers import Reweight
from ensemblekit.steps import Newton
from ensemblekit_distributions.gaussian import Gaussian
from ensemblekit_distributions.survival import SurvivalTime

# The spread is learned from training errors, so a model that overfits is also too sure: hence the early stopping.
GAUSSIAN_BOOSTING = Stagewise(
    learner=PerOutput(Cart(max_depth=3, min_samples_leaf=20)),
    loss=Gaussian(),
    sampler=Reweight(),
    step=Newton(),
    combiner=WeightedSum(),
    n_estimators=500,
    learning_rate=0.05,
    early_stopping=True,
)
SURVIVAL_BOOSTING = evolve(GAUSSIAN_BOOSTING, loss=SurvivalTime())
