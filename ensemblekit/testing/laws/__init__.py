"""What each kind of part must satisfy. A law's name is the name of its check."""

from ensemblekit.contracts import Part
from ensemblekit.orchestration import Recipe
from ensemblekit.testing.case import Law
from ensemblekit.testing.laws import combiner, criterion, every_part, learner, loss, sampler, step

OWN_LAWS: dict[str, list[Law]] = {
    "learner": learner.LAWS,
    "loss": loss.LAWS,
    "sampler": sampler.LAWS,
    "combiner": combiner.LAWS,
    "step": step.LAWS,
    "criterion": criterion.LAWS,
}


def laws_of(part: Part) -> list[Law]:
    own = [] if isinstance(part, Recipe) else OWN_LAWS[part.kind]
    return [every_part.declaration, *own, *every_part.IN_A_MODEL]
