"""LambdaMART, at LightGBM's default size."""

from ensemblekit import Stagewise
from ensemblekit.combiners import WeightedSum
from ensemblekit.learners import Cart
from ensemblekit.samplers import Reweight
from ensemblekit.steps import Newton
from ensemblekit_ranking.lambdarank import LambdaRank

LAMBDAMART = Stagewise(
    learner=Cart(max_leaf_nodes=31, min_samples_leaf=20, min_weight_leaf=1e-3),
    loss=LambdaRank(),
    sampler=Reweight(),
    step=Newton(),
    combiner=WeightedSum(),
    learning_rate=0.1,
)
