"""Component-wise boosting, as in mboost: each member uses one column, so the model stays sparse and readable."""

from ensemblekit import Combiner, Learner, hookimpl
from ensemblekit_linear.additive import Additive, Term
from ensemblekit_linear.bases import Curve, Levels, Line
from ensemblekit_linear.learners import Linear, Spline
from ensemblekit_linear.recipes import RECIPES
from ensemblekit_linear.summaries import Summary, summary
from ensemblekit_linear.trimmed_mean import TrimmedMean

__all__ = ["Additive", "Linear", "Spline", "Summary", "TrimmedMean", "summary"]

ensemblekit_contract = 1


@hookimpl
def ensemblekit_learners() -> dict[str, type[Learner]]:
    return {"linear": Linear, "spline": Spline}


@hookimpl
def ensemblekit_combiners() -> dict[str, type[Combiner]]:
    return {"trimmed_mean": TrimmedMean}


@hookimpl
def ensemblekit_recipes() -> dict[str, Learner]:
    return dict(RECIPES)


@hookimpl
def ensemblekit_members() -> dict[str, type]:
    return {"additive": Additive, "term": Term, "line": Line, "levels": Levels, "curve": Curve}
