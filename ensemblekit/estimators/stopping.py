"""Early stopping as flat parameters."""

from typing import Any

from ensemblekit.estimators.base import Facts
from ensemblekit.estimators.common import choice, parameters
from ensemblekit.orchestration import EarlyStopping


@parameters
class Stoppable:
    """Parameters of the boosting presets.

    Attributes:
        early_stopping: `"auto"` stops early if `fit` gets `X_val`. True also sets rows aside when it doesn't.
        n_iter_no_change: How many rounds to wait for an improvement.
        tol: The share by which the validation loss or score must improve.
        scoring: `"loss"`, or any scikit-learn scorer or its name.
        validation_fraction: The share or number of rows to set aside.
        cv: A splitter whose last split gives the validation rows instead.
    """

    early_stopping: Any = "auto"
    n_iter_no_change: int = 10
    tol: float = 1e-7
    scoring: Any = "loss"
    validation_fraction: float = 0.1
    cv: Any = None

    def _stopping(self, facts: Facts) -> EarlyStopping | bool:
        stopping = EarlyStopping(
            n_iter_no_change=self.n_iter_no_change,
            tol=self.tol,
            scoring=self.scoring,
            validation_fraction=self.validation_fraction,
        )
        return (
            choice("early_stopping", self.early_stopping, {"auto": facts.has_validation, True: True, False: False})
            and stopping
        )
