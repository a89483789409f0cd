"""Built-in samplers."""

from ensemblekit.contracts import Sampler
from ensemblekit.registry import hookimpl
from ensemblekit.samplers.balance import Balance
from ensemblekit.samplers.bootstrap import Bootstrap
from ensemblekit.samplers.by_group import ByGroup
from ensemblekit.samplers.folds import Folds
from ensemblekit.samplers.goss import Goss
from ensemblekit.samplers.reweight import Reweight
from ensemblekit.samplers.stratified import Stratified
from ensemblekit.samplers.subsample import Subsample
from ensemblekit.samplers.subspace import Subspace

__all__ = ["Balance", "Bootstrap", "ByGroup", "Folds", "Goss", "Reweight", "Stratified", "Subsample", "Subspace"]


@hookimpl
def ensemblekit_samplers() -> dict[str, type[Sampler]]:
    return {
        "bootstrap": Bootstrap,
        "reweight": Reweight,
        "subspace": Subspace,
        "subsample": Subsample,
        "stratified": Stratified,
        "by_group": ByGroup,
        "folds": Folds,
        "goss": Goss,
        "balance": Balance,
    }
