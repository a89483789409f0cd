"""Built-in steps."""

from ensemblekit.contracts import Step
from ensemblekit.registry import hookimpl
from ensemblekit.steps.constant import Constant
from ensemblekit.steps.drucker import Drucker
from ensemblekit.steps.line_search import LineSearch
from ensemblekit.steps.newton import Newton
from ensemblekit.steps.per_leaf import PerLeaf

__all__ = ["Constant", "Drucker", "LineSearch", "Newton", "PerLeaf"]


@hookimpl
def ensemblekit_steps() -> dict[str, type[Step]]:
    return {"line_search": LineSearch, "per_leaf": PerLeaf, "newton": Newton, "constant": Constant, "drucker": Drucker}
