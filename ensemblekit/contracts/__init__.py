"""What a plugin implements, and the values that it receives."""

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.combiner import Combiner
from ensemblekit.contracts.context import Context, Partition, Reductions, Task
from ensemblekit.contracts.criterion import Criterion
from ensemblekit.contracts.errors import ClusterError, DataError, NotTreesError, PluginError, RecipeError
from ensemblekit.contracts.features import Features
from ensemblekit.contracts.formula import Formula, Term
from ensemblekit.contracts.learner import Learner
from ensemblekit.contracts.link import Link
from ensemblekit.contracts.loss import JointLoss, Loss, label_codes, true_class_score
from ensemblekit.contracts.member import LeafMember, Member, top_class
from ensemblekit.contracts.part import Part, part_field
from ensemblekit.contracts.peers import Peers
from ensemblekit.contracts.sample import Bag, Sample
from ensemblekit.contracts.sampler import Sampler
from ensemblekit.contracts.step import Move, Round, Step
from ensemblekit.contracts.validators import integer, number, one_of, share_or_count, size_of
from ensemblekit.contracts.workers import Workers

#: Plugins may state the version that they were written for, as `ensemblekit_contract = 1`.
CONTRACT_VERSION = 1

__all__ = [
    "CONTRACT_VERSION",
    "Array",
    "Bag",
    "ClusterError",
    "Combiner",
    "Context",
    "Criterion",
    "DataError",
    "Features",
    "Floats",
    "Formula",
    "Ints",
    "JointLoss",
    "LeafMember",
    "Learner",
    "Link",
    "Loss",
    "Member",
    "Move",
    "NotTreesError",
    "Part",
    "Partition",
    "Peers",
    "PluginError",
    "RecipeError",
    "Reductions",
    "Round",
    "Sample",
    "Sampler",
    "Step",
    "Task",
    "Term",
    "Workers",
    "integer",
    "label_codes",
    "number",
    "one_of",
    "part_field",
    "share_or_count",
    "size_of",
    "top_class",
    "true_class_score",
]
