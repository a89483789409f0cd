"""The hooks that plugins implement. Each of the first eight returns a mapping from names to parts.

A part may be given as its class, or as a function that makes it, so that it can take parameters.
"""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

from ensemblekit.contracts import Combiner, Criterion, Learner, Loss, Sampler, Step

hookspec = pluggy.HookspecMarker("ensemblekit")
hookimpl = pluggy.HookimplMarker("ensemblekit")


class Hooks:
    @hookspec
    def ensemblekit_learners(self) -> Mapping[str, Learner | Callable[..., Learner]]:
        """Base learners."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_losses(self) -> Mapping[str, Loss | Callable[..., Loss]]:
        """Losses."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_samplers(self) -> Mapping[str, Sampler | Callable[..., Sampler]]:
        """Sample schemes."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_combiners(self) -> Mapping[str, Combiner | Callable[..., Combiner]]:
        """Combiners."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_steps(self) -> Mapping[str, Step | Callable[..., Step]]:
        """Step rules."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_criteria(self) -> Mapping[str, Criterion | Callable[..., Criterion]]:
        """Split criteria."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_recipes(self) -> Mapping[str, Learner | Callable[..., Learner]]:
        """Whole recipes."""
        raise NotImplementedError

    @hookspec
    def ensemblekit_members(self) -> Mapping[str, type]:
        """The attrs classes that fitted models are made of, such as a learner's members, so that they can be saved."""
        raise NotImplementedError

    @hookspec(firstresult=True)
    def ensemblekit_adapt_learner(self, candidate: Any) -> Learner | None:
        """Wrap an object of another library as a learner, or return None."""


#: For each kind of part, its hook and its contract.
KINDS: dict[str, tuple[str, type[Any]]] = {
    "learner": ("ensemblekit_learners", Learner),
    "loss": ("ensemblekit_losses", Loss),
    "sampler": ("ensemblekit_samplers", Sampler),
    "combiner": ("ensemblekit_combiners", Combiner),
    "step": ("ensemblekit_steps", Step),
    "criterion": ("ensemblekit_criteria", Criterion),
    "recipe": ("ensemblekit_recipes", Learner),
    "member": ("ensemblekit_members", object),
}
PART_KINDS = tuple(kind for kind in KINDS if kind != "member")


def kinds_serving_as(kind: str) -> tuple[str, ...]:
    """A recipe also serves as a learner."""
    return ("learner", "recipe") if kind == "learner" else (kind,)
