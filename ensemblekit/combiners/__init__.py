"""Built-in combiners."""

from ensemblekit.combiners.blend import Blend
from ensemblekit.combiners.median import Median
from ensemblekit.combiners.stack import Stack
from ensemblekit.combiners.sums import Mean, Vote, WeightedSum
from ensemblekit.contracts import Combiner
from ensemblekit.registry import hookimpl

__all__ = ["Blend", "Mean", "Median", "Stack", "Vote", "WeightedSum"]


@hookimpl
def ensemblekit_combiners() -> dict[str, type[Combiner]]:
    return {"weighted_sum": WeightedSum, "mean": Mean, "vote": Vote, "median": Median, "stack": Stack, "blend": Blend}
