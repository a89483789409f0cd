"""From the user's data to the rows that a recipe is fitted to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from ensemblekit.contracts import (
    Array,
    Context,
    DataError,
    Features,
    Floats,
    Sample,
    Task,
    Workers,
)
from ensemblekit.contracts.context import SideData
from ensemblekit.data.schema import Schema
from ensemblekit.estimators.fitted import FittedEnsemble
from ensemblekit.estimators.inputs import Given
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.reductions import LocalReductions
from ensemblekit.orchestration.run import Rowset


class TargetKind(NamedTuple):
    """What all the training rows' target is, the fitted attributes that say so, and any limits to clip it to."""

    task: Task
    attributes: dict[str, Any]
    limits: Floats | None = None


class Target(NamedTuple):
    """A checked target, with the weights that go with it and the attributes that describe it."""

    values: Array
    given: Given
    task: Task
    attributes: dict[str, Any]
    limits: Floats | None = None

    @property
    def kind(self) -> TargetKind:
        return TargetKind(self.task, self.attributes, self.limits)

    def rowset(self, features: Features, schema: Schema, context: Context) -> Rowset:
        columns = None if schema.offset is None else np.delete(np.arange(features.n_columns), schema.offset)
        if columns is not None and not len(columns):
            raise DataError("X has no column besides the offset.")
        weight = read_only(self.given.kept_weight)
        side = SideData({name: read_only(self.given.kept(values)) for name, values in self.given.side.items()})
        sample = Sample(
            features=features,
            target=read_only(self.values),
            n_classes=context.task.n_classes,
            weight=weight[:, None],
            allowed_columns=columns,
        )
        return Rowset(sample, evolve(context, weight=weight, side=side))


class ReadingEnsemble(FittedEnsemble):
    """Reads X. Classifiers and regressors each add their way of reading y."""

    # For the estimators that don't take these parameters.
    offset: Any = None
    cv: Any = None

    def _read_target(self, given: Given, kind: TargetKind | None) -> Target:
        """Without a `kind`, these are all the training rows, and set it."""
        raise NotImplementedError

    def _tally_target(self, given: Given) -> Any:
        """What `_target_kind` needs to know of one partition of the training rows."""
        raise NotImplementedError

    def _target_kind(self, tallies: list[Any]) -> TargetKind:
        raise NotImplementedError

    def _read_features(self, given: Given, schema: Schema | None, workers: Workers) -> tuple[Schema, Features]:
        weight = given.kept(given.weight)
        weight = None if weight is None or np.all(weight == 1) else weight
        if schema is None:
            return Schema.learn(given.source, self.categorical_features, self.offset, given.rows, weight, workers)
        name, refuse_unknown = type(self).__name__, self.on_unknown == "error"
        return schema, schema.read(given.source, name, refuse_unknown, given.rows, weight, workers)

    def _context(self, kind: TargetKind, schema: Schema, seed: int, workers: Workers | None = None) -> Context:
        return Context(
            task=evolve(kind.task, has_offset=schema.offset is not None),
            weight=np.empty(0),
            reductions=LocalReductions(),
            seed=seed,
            classes=kind.attributes.get("classes_"),
            cv=list(self.cv) if isinstance(self.cv, Iterator) else self.cv,
            workers=workers or Workers(),
        )

    def _rowset(self, target: Target, schema: Schema, context: Context) -> Rowset:
        return target.rowset(self._read_features(target.given, schema, context.workers)[1], schema, context)

    def _as_in_training(self, given: Given) -> Rowset:
        target = self._read_target(given, None)
        return self._rowset(target, self.schema_, self._context(target.kind, self.schema_, self.ensemble_.seed))
