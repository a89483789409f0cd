"""Data to try a part on, in the forms that the engine hands to parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from ensemblekit import registry
from ensemblekit.contracts import Array, Context, DataError, Features, Floats, Round, Sample, Task
from ensemblekit.contracts.context import SideData
from ensemblekit.kernels import read_only
from ensemblekit.learners import Cart, PerOutput
from ensemblekit.orchestration.reductions import LocalReductions
from ensemblekit.orchestration.residuals import Residuals


def _floats(values: Any) -> Floats:
    return read_only(np.array(values, float, order="C"))


def _arrays(side: Mapping[str, Any]) -> SideData:
    return SideData({name: read_only(np.array(values)) for name, values in side.items()})


@frozen(eq=False, repr=False)
class Problem:
    """Rows to test with. Every array that comes from it is read-only, so a part that writes to its input fails.

    Attributes:
        X: (rows, columns) of numbers.
        y: Class numbers from 0, or targets as (rows,) or (rows, targets).
        n_classes: 0 for regression.
        weight: A positive weight for each row; 1 by default.
        side: Named per-row data, such as `groups`.

    >>> problem = Problem([[0], [1], [2]], [1, 2, 6], weight=[2, 1, 1])
    >>> float(problem.context().mean(problem.y))
    2.5
    """

    X: Floats = field(converter=_floats)
    y: Floats = field(converter=_floats)
    n_classes: int = field(default=0, kw_only=True)
    weight: Floats = field(converter=_floats, kw_only=True)
    side: SideData = field(factory=SideData, converter=_arrays, kw_only=True)

    @weight.default
    def _equal_weights(self) -> Floats:
        return np.ones(len(self.y))

    def __attrs_post_init__(self) -> None:
        per_row = (self.y, self.weight, *self.side.values())
        if self.X.ndim != 2 or any(len(values) != len(self.X) for values in per_row):
            raise DataError("X must be (rows, columns), and y, weight and side data must have an entry for each row.")
        if self.n_classes and (self.y.ndim != 1 or not np.isin(self.y, range(self.n_classes)).all()):
            raise DataError(f"y must be a flat array of class numbers from 0 to {self.n_classes - 1}.")
        if not (self.weight > 0).all():
            raise DataError("Weights must be positive: the engine drops rows of weight 0 before any part sees them.")

    def __repr__(self) -> str:
        target = f"{self.n_classes} classes" if self.n_classes else f"{self.task.n_targets}-target regression"
        return f"<{target}, {len(self.X)} rows>"

    @property
    def task(self) -> Task:
        """What is to be predicted."""
        return Task(self.n_classes, self.y[0].size)

    @property
    def target(self) -> Array:
        """`y` as samples hold it: integers for classes."""
        return read_only(self.y.astype(np.int64)) if self.n_classes else self.y

    @property
    def loss_target(self) -> Array:
        """`y` as losses take it: (rows, targets)."""
        return self.target.reshape(len(self.y), -1)

    def take(self, rows: Any) -> Problem:
        """The problem with only these rows."""
        side = {name: values[rows] for name, values in self.side.items()}
        return evolve(self, X=self.X[rows], y=self.y[rows], weight=self.weight[rows], side=side)

    def features(self) -> Features:
        """What a member predicts from."""
        return Features(self.X, weight=self.weight)

    def context(self, seed: int = 0, round: int = 0) -> Context:
        """A new context, whose random generator is at its start."""
        reductions = LocalReductions()
        return Context(
            task=self.task, weight=self.weight, reductions=reductions, seed=seed, round=round, side=self.side
        )

    def sample(self, loss: Any = None) -> Sample:
        """All rows, as a parallel member gets them; or, given a loss or its name, as a boosting round at zero does."""
        sample = Sample(
            features=self.features(), target=self.target, n_classes=self.n_classes, weight=self.weight[:, None]
        )
        if loss is not None:
            loss = registry.resolve("loss", loss)
            scores = self.zero_scores(loss)
            with_curvature = "curvature" in loss.gives
            sample = Residuals(loss, sample, self.loss_target, with_curvature, self.context()).at(
                scores, self.context()
            )
        sample.rows.setflags(write=False)
        return sample

    def round(self, loss: Any, learning_rate: float = 1.0) -> Round:
        """What a step gets in a first round from zero, with a small tree for each score as the new member."""
        loss = registry.resolve("loss", loss)
        sample, scores = self.sample(loss), self.zero_scores(loss)
        learner = PerOutput(Cart(max_depth=2))
        context = self.context().nested(task=Task(0, scores.shape[1]))
        learner.prepare(sample.features, context)
        return Round(
            member=learner.fit(sample, context),
            sample=sample,
            unsampled=sample,
            loss=loss,
            y=self.loss_target,
            scores=scores,
            learning_rate=learning_rate,
            is_label=False,
            weights=(),
            rejections=0,
        )

    def zero_scores(self, loss: Any) -> Floats:
        """(rows, scores) of zeros, as wide as a loss wants them."""
        return _floats(np.zeros((len(self.y), registry.resolve("loss", loss).n_scores(self.task))))


def make_problem(n_classes: int = 0, n_targets: int = 1, *, n_rows: int = 120, seed: int = 0) -> Problem:
    """A learnable problem of five columns, with unequal weights, `groups` of ten rows, and positive targets.

    >>> make_problem(n_classes=3)
    <3 classes, 120 rows>
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    signal = X @ rng.uniform(0.1, 0.4, (5, n_targets)) + rng.normal(0, 0.2, (n_rows, n_targets))
    if n_classes:
        shares = (np.arange(1, n_classes) / n_classes) ** 0.7  # unequal, so that the best start is not 0
        y = np.digitize(signal[:, 0], np.quantile(signal, shares)).astype(float)
    else:
        y = np.exp(1 + (signal if n_targets > 1 else signal[:, 0]))
    weight, groups = rng.uniform(0.3, 3, n_rows), np.arange(n_rows) // 10
    return Problem(X, y, n_classes=n_classes, weight=weight, side={"groups": groups})
