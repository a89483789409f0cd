"""Named algorithms. Each is a few parts, and its name serves wherever a recipe or a learner does."""

from attrs import evolve

from ensemblekit.combiners import Mean, Median, Vote, WeightedSum
from ensemblekit.criteria import SquaredError
from ensemblekit.learners import Cart, PerOutput, Stump
from ensemblekit.losses import Exponential, Logistic, Squared, WeightedSquared
from ensemblekit.orchestration import Parallel, Recipe, Stagewise
from ensemblekit.registry import hookimpl
from ensemblekit.samplers import Bootstrap, Reweight, Subsample, Subspace
from ensemblekit.steps import Drucker, LineSearch, Newton, PerLeaf

ADABOOST = Stagewise(
    learner=Stump(),
    loss=Exponential(),
    sampler=Reweight(),
    step=LineSearch(),
    combiner=WeightedSum(),
    output="label",
    init="zero",
    n_estimators=50,
)
BOOSTED_TREE = Cart(max_leaf_nodes=31, min_samples_leaf=20)
GBDT = Stagewise(
    learner=PerOutput(evolve(BOOSTED_TREE, criterion=SquaredError(l2_regularization=1.0), min_weight_leaf=1e-3)),
    loss=Logistic(),
    sampler=Reweight(),
    step=Newton(l2_regularization=1.0, max_step=2.0),
    combiner=WeightedSum(),
    learning_rate=0.1,
)
BAGGING = Parallel(learner=Cart(), sampler=Bootstrap(), combiner=Mean())


@hookimpl
def ensemblekit_recipes() -> dict[str, Recipe]:
    real_valued = evolve(ADABOOST, output="value")
    return {
        "adaboost": ADABOOST,
        "real_adaboost": evolve(real_valued, step=PerLeaf()),
        "gentle_adaboost": evolve(real_valued, step=Newton()),
        "logitboost": evolve(real_valued, learner=PerOutput(Stump()), loss=Logistic(), step=Newton(max_step=4.0)),
        "adaboost_r2": evolve(
            real_valued,
            learner=Cart(max_depth=3),
            loss=WeightedSquared(),
            sampler=[Reweight(), Bootstrap()],
            step=Drucker(),
            combiner=Median(),
        ),
        "gbdt_classifier": GBDT,
        "gbdt_regressor": evolve(
            GBDT, learner=PerOutput(BOOSTED_TREE), loss=Squared(), step=Newton(), n_estimators=150
        ),
        "bagging": BAGGING,
        "pasting": evolve(BAGGING, sampler=Subsample()),
        "random_subspaces": evolve(BAGGING, sampler=Subspace()),
        "random_patches": evolve(BAGGING, sampler=[Subsample(), Subspace()]),
        "random_forest": evolve(BAGGING, learner=Cart(max_features="sqrt")),
        "forest_ri": evolve(BAGGING, learner=Cart(max_features="log2+1"), combiner=Vote()),
        "forest_rc": evolve(BAGGING, learner=Cart(combine_features=3, max_features=8), combiner=Vote()),
        "extra_trees": evolve(BAGGING, learner=Cart(max_features="sqrt", splitter="random"), sampler=None),
    }
