"""Fast ensemble learning, composed from plugins."""

from ensemblekit import registry
from ensemblekit.contracts import (
    ClusterError,
    Combiner,
    Context,
    Criterion,
    DataError,
    Features,
    LeafMember,
    Learner,
    Link,
    Loss,
    Member,
    Move,
    PluginError,
    RecipeError,
    Round,
    Sample,
    Sampler,
    Step,
)
from ensemblekit.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensemblekit.estimators.auto import AutoClassifier, AutoRegressor
from ensemblekit.estimators.bagging import BaggingClassifier, BaggingRegressor
from ensemblekit.estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemblekit.estimators.generic import EnsembleClassifier, EnsembleRegressor
from ensemblekit.estimators.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ensemblekit.estimators.mixed import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from ensemblekit.export import to_onnx
from ensemblekit.orchestration import EarlyStopping, Parallel, Progress, Stagewise
from ensemblekit.registry import hookimpl
from ensemblekit.storage import (
    ModelFileError,
    load,
    recipe_from_data,
    recipe_from_toml,
    recipe_to_data,
    recipe_to_toml,
    save,
)

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AutoClassifier",
    "AutoRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "ClusterError",
    "Combiner",
    "Context",
    "Criterion",
    "DataError",
    "EarlyStopping",
    "EnsembleClassifier",
    "EnsembleRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "Features",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LeafMember",
    "Learner",
    "Link",
    "Loss",
    "Member",
    "ModelFileError",
    "Move",
    "Parallel",
    "PluginError",
    "Progress",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RecipeError",
    "Round",
    "Sample",
    "Sampler",
    "StackingClassifier",
    "StackingRegressor",
    "Stagewise",
    "Step",
    "VotingClassifier",
    "VotingRegressor",
    "hookimpl",
    "load",
    "recipe_from_data",
    "recipe_from_toml",
    "recipe_to_data",
    "recipe_to_toml",
    "registry",
    "save",
    "to_onnx",
]
