"""Built-in learners."""

from typing import Any

from ensemblekit.contracts import Learner
from ensemblekit.learners.cart import Cart, Stump
from ensemblekit.learners.per_output import PerOutput
from ensemblekit.learners.scikit_learn import ScikitLearn
from ensemblekit.learners.seeded import Seeded
from ensemblekit.learners.smooth import FourierRidge
from ensemblekit.registry import hookimpl

__all__ = ["Cart", "FourierRidge", "PerOutput", "ScikitLearn", "Seeded", "Stump"]


@hookimpl
def ensemblekit_learners() -> dict[str, type[Learner]]:
    return {"cart": Cart, "stump": Stump, "per_output": PerOutput, "seeded": Seeded, "fourier_ridge": FourierRidge}


@hookimpl(trylast=True)
def ensemblekit_adapt_learner(candidate: Any) -> Learner | None:
    return (
        ScikitLearn(candidate) if all(hasattr(candidate, name) for name in ("fit", "predict", "get_params")) else None
    )
