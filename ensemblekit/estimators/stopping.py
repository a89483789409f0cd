"""Early stopping as flat parameters."""

from typing import Any

from ensemblekit.estimators.common import Facts, choice, parameters
from ensemblekit.orchestration import EarlyStopping


@parameters
class Stoppable:
    """Parameters of the boosting presets.

    Attributes:
        early_stopping: `"auto"` stops early if `fit` gets `X_val` or `n_iter_no_change` is set; True always does.
        n_iter_no_change: How many rounds to wait for an improvement; None for 10.
        tol: The share by which the validation loss or score must improve.
        scoring: `"loss"`, or any scikit-learn scorer or its name.
        validation_fraction: The share or number of rows to set aside.
        cv: A splitter whose last split gives the validation rows instead.
    """

    early_stopping: Any = "auto"
    n_iter_no_change: int | None = None
    tol: float = 1e-7
    scoring: Any = "loss"
    validation_fraction: float = 0.1
    cv: Any = None

    def _stopping(self, facts: Facts) -> EarlyStopping | bool:
        stopping = EarlyStopping(
            n_iter_no_change=10 if self.n_iter_no_change is None else self.n_iter_no_change,
            tol=self.tol,
            scoring=self.scoring,
            validation_fraction=self.validation_fraction,
        )
        is_implied = facts.has_validation or self.n_iter_no_change is not None
        stops = choice("early_stopping", self.early_stopping, {"auto": is_implied, True: True, False: False})
        return stopping if stops else False
