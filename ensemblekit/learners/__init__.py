"""Built-in learners."""

from typing import Any

from ensemblekit.contracts import Learner
from ensemblekit.learners.cart import Cart, Stump
from ensemblekit.learners.per_output import PerOutput
from ensemblekit.learners.scikit_learn import ScikitLearn
from ensemblekit.learners.seeded import Seeded
from ensemblekit.registry import hookimpl

__all__ = ["Cart", "PerOutput", "ScikitLearn", "Seeded", "Stump"]


@hookimpl
def ensemblekit_learners() -> dict[str, type[Learner]]:
    return {"cart": Cart, "stump": Stump, "per_output": PerOutput, "seeded": Seeded}


@hookimpl(trylast=True)
def ensemblekit_adapt_learner(candidate: Any) -> Learner | None:
    return (
        ScikitLearn(candidate) if all(hasattr(candidate, name) for name in ("fit", "predict", "get_params")) else None
    )
