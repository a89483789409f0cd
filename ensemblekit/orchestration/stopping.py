"""Watching a stagewise fit: its history, and when it has stopped improving."""

from collections.abc import Mapping
from time import monotonic
from typing import Any

import numpy as np
import sklearn
from attrs import field, frozen

from ensemblekit.contracts import (
    Array,
    DataError,
    Floats,
    Ints,
    Loss,
    Member,
    Part,
    PluginError,
    Sample,
    integer,
    number,
    share_or_count,
    size_of,
)
from ensemblekit.contracts.folds import folds
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.ensemble import Ensemble, Tally
from ensemblekit.orchestration.run import Progress, Rowset, Run
from ensemblekit.orchestration.scoring import score

OUT_OF_TIME = "the time budget ran out"


@frozen(repr=False, kw_only=True)
class EarlyStopping(Part):
    """Stop when the validation rows no longer improve, and keep the best round.

    The validation rows are `X_val` if `fit` gets it; else, in a nested recipe, the rows that the outer one held out;
    else the last split of the estimator's `cv`; else a random share, by class or by `groups`.

    Attributes:
        n_iter_no_change: How many rounds to wait for an improvement.
        tol: The share by which the loss or score must improve.
        scoring: `"loss"` for the recipe's own loss, or any scikit-learn scorer or its name.
        validation_fraction: The share or number of rows to set aside.

    >>> EarlyStopping(n_iter_no_change=20, scoring="roc_auc")
    EarlyStopping(n_iter_no_change=20, scoring='roc_auc')
    """

    kind = "early_stopping"
    n_iter_no_change: int = field(default=10, validator=integer(1))
    tol: float = field(default=1e-7, validator=number(0))
    scoring: Any = "loss"
    validation_fraction: float = field(default=0.1, validator=share_or_count())

    def split(self, data: Rowset) -> tuple[Rowset, Rowset]:
        """Training rows and validation rows."""
        train, held_out = folds(data.context.cv, *data)[-1] if data.context.cv is not None else self._random_split(data)
        if not len(train) or not len(held_out):
            raise DataError(
                f"Early stopping can't divide {len(data.sample.target)} rows by validation_fraction="
                f"{self.validation_fraction}. Change it, pass X_val and y_val, or turn early stopping off."
            )
        return data.take(np.sort(train)), data.take(np.sort(held_out))

    def _random_split(self, data: Rowset) -> tuple[Ints, Ints]:
        sample, rng = data.sample, data.context.ensemble_rng()
        n_rows = len(sample.target)
        share = size_of(self.validation_fraction, n_rows) / n_rows
        if "groups" in data.context.side and share < 1:
            if data.context.groups.size < 2:
                raise DataError("Early stopping holds out whole groups, and there is only one. Pass X_val and y_val.")
            splitter = sklearn.model_selection.GroupShuffleSplit(
                1, test_size=share, random_state=int(rng.integers(2**32))
            )
            train, held_out = next(splitter.split(sample.target, groups=data.context.side["groups"]))
            return train, held_out
        # Evenly spaced rows of a shuffle that is sorted by class. scikit-learn's splitter refuses a class of one row.
        order = rng.permutation(n_rows)
        order = order[np.argsort(sample.target[order], kind="stable")] if sample.n_classes else order
        is_held = np.diff(np.floor(np.arange(n_rows + 1) * share + 0.5)) > 0
        if sample.n_classes:
            is_held &= np.bincount(sample.target)[sample.target[order]] > 1
        return order[~is_held], order[is_held]


def loss_target(sample: Sample) -> Array:
    return read_only(sample.target.reshape(len(sample.target), -1))


class Monitor:
    """Keeps the history, reports to the callbacks, and says when to stop."""

    def __init__(
        self,
        ensemble: Ensemble,
        loss: Loss,
        stopping: EarlyStopping | None,
        validation: Rowset | None,
        run: Run,
        goal: int,
        deadline: float | None,
    ) -> None:
        self.ensemble, self.loss, self.stopping, self.validation = ensemble, loss, stopping, validation
        self.run, self.goal, self.deadline = run, goal, deadline
        self.history: dict[str, list[float]] = {}
        self.tally = Tally(ensemble, validation.sample.features) if validation else None
        self.n_members = self.best_size = self.last_improvement = 0
        self.best = np.inf

    def record(self, member: Member, weight: float, notes: Mapping[str, float]) -> str | None:
        """Note a kept member, and return a reason to stop if there is one."""
        metrics = {**notes, **self._validate(member, weight)}
        self.n_members += 1
        for name in {*self.history, *metrics}:
            self.history.setdefault(name, [np.nan] * (self.n_members - 1)).append(float(metrics.get(name, np.nan)))
        stop = (
            self.run.report(Progress(self.n_members, self.goal, metrics))
            if self.run.callbacks and self.n_members > len(self.ensemble.members)
            else None
        )
        if self.deadline is not None and monotonic() > self.deadline:
            stop = OUT_OF_TIME
        if not self.stopping:
            self.best_size = self.n_members
            return stop
        cost = metrics["validation_loss"] if self.stopping.scoring == "loss" else -metrics["validation_score"]
        if np.isnan(cost):
            raise DataError(
                f"scoring={self.stopping.scoring!r} is NaN on the validation rows. Do they have every class?"
            )
        is_first = self.n_members <= max(1, len(self.ensemble.members))  # a warm start keeps all its earlier members
        if is_first or cost < self.best - self.stopping.tol * abs(self.best):
            self.last_improvement = self.n_members
        if is_first or cost < self.best:
            self.best, self.best_size = cost, self.n_members
        if self.n_members - self.last_improvement >= self.stopping.n_iter_no_change:
            return f"no improvement on the validation rows for {self.stopping.n_iter_no_change} rounds"
        return stop

    def mean_loss(self, data: Rowset, scores: Floats) -> float:
        values = np.asarray(
            self.loss.value(loss_target(data.sample), np.ascontiguousarray(scores), data.context), float
        )
        if values.shape[:1] != (len(scores),):
            raise PluginError(f"The value of {self.loss!r} has shape {values.shape}; it must have one entry per row.")
        return float(data.context.mean(values.reshape(len(scores), -1).sum(axis=1)))

    def _validate(self, member: Member, weight: float) -> dict[str, float]:
        if not self.validation or not self.tally:
            return {}
        scores, metrics = self.tally.add(member, weight), {}
        scoring = self.stopping.scoring if self.stopping else None
        if self.loss.has_value or scoring == "loss":
            metrics["validation_loss"] = self.mean_loss(self.validation, scores)
        if self.stopping and scoring != "loss":
            metrics["validation_score"] = score(
                scoring, self.ensemble.link(scores), self.validation.sample, self.validation.context.classes
            )
        return metrics
