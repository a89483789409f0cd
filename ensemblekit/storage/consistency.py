"""Checks that a loaded model's pieces fit each other. Each has checked itself already."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from ensemblekit import registry
from ensemblekit.combiners.stack import Linear, Stack, Stacked
from ensemblekit.contracts import Ints, Task
from ensemblekit.contracts.member import LabelMember
from ensemblekit.data.schema import Schema
from ensemblekit.data.targets import MAX_CLASSES
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.intervals import ErrorQuantiles
from ensemblekit.estimators.options import check_options
from ensemblekit.learners.per_output import Outputs
from ensemblekit.learners.smooth import Waves
from ensemblekit.orchestration import Ensemble, Parallel, Recipe, Stagewise
from ensemblekit.orchestration.evidence import LogOdds, LogShares
from ensemblekit.storage.errors import require
from ensemblekit.storage.fields import Fields
from ensemblekit.trees import Tree


def check_model(model: BaseEnsemble) -> None:
    fields = Fields("estimator", vars(model))
    recipe = fields.get("recipe_", Recipe)
    ensemble = fields.get("ensemble_", Ensemble)
    schema = fields.get("schema_", Schema)
    check_options(model, "on_unknown", "n_jobs")
    if isinstance(model, BaseClassifier):
        classes = fields.get("classes_", np.ndarray)
        fields.require(classes.ndim == 1 and 2 <= len(classes) <= MAX_CLASSES, "classes_", "a list of labels")
        task = Task(len(classes))
    else:
        task = Task(0, fields.count("n_outputs_"))
        calibration = fields.get("calibration_", ErrorQuantiles | None)
        fields.require(not calibration or calibration.errors.shape[1] == _width(ensemble), "calibration_", "per output")
    # A warm start hands the stored scores to the recipe's loss.
    if isinstance(recipe, Stagewise | Parallel):
        n_scores = (
            registry.resolve("loss", recipe.loss).n_scores(task) if isinstance(recipe, Stagewise) else task.n_outputs
        )
        require(len(ensemble.start) == n_scores, "The ensemble's scores don't match its recipe and target.")
    _Walk().check(ensemble, schema.n_levels, task.n_classes or None)


def _width(ensemble: Ensemble) -> int:
    return int(ensemble.link(np.zeros((0, len(ensemble.start)))).shape[1])


class _Walk:
    """Follows the members as predicting does, with the columns that each gets and the outputs that it must give."""

    def __init__(self) -> None:
        self._visited: set[int] = set()
        self._matched: dict[int, Ints] = {}

    def check(self, member: Any, n_levels: Ints | None, n_outputs: int | None) -> None:
        """None stands for what only a plugin knows."""
        width = n_outputs
        if isinstance(member, Tree):
            width = member.values.shape[1]
            self._check_tree(member, n_levels)
        elif isinstance(member, Ensemble):
            width = _width(member)
            self._check_all(member.members, n_levels, len(member.start))
            self._check_combiner(member.combiner, len(member.members), len(member.start))
        elif isinstance(member, Outputs):
            width = len(member.members)
            self._check_all(member.members, n_levels, 1)
        elif isinstance(member, LabelMember):
            width = member.codes.shape[1]
            self.check(member.member, n_levels, len(member.codes))
        elif isinstance(member, LogOdds):
            width = 2
            self.check(member.member, n_levels, 1)
        elif isinstance(member, LogShares):
            width = len(member.floor)
            require(member.floor.min(initial=1) > 0, "The floor under a logarithm must be above 0.")
            self.check(member.member, n_levels, width)
        elif isinstance(member, Waves):
            width = len(member.constant)
            require(
                n_levels is None or len(n_levels) == len(member.gains), "Waves are for other columns than they get."
            )
        elif isinstance(member, Linear):
            width = len(member.intercepts)
            require(n_levels is None or len(n_levels) == len(member.coefficients), "A stack has other inputs.")
        else:
            self._check_contents(member)
        require(n_outputs in (None, width), f"A member has {width} outputs where {n_outputs} are needed.")

    def _check_all(self, members: Iterable[Any], n_levels: Ints | None, n_outputs: int | None) -> None:
        for member in members:
            self.check(member, n_levels, n_outputs)

    def _check_tree(self, tree: Tree, n_levels: Ints | None) -> None:
        binning = tree.shape.binning
        for array in (tree.shape.splits, tree.values, tree.shape.level_sets, tree.shape.planes):
            # Predicting copies them for each tree, which the memory cap would not have counted.
            require(self._is_new(array), "Two trees share an array.")
        if n_levels is not None and self._matched.get(id(binning)) is not n_levels:
            own_levels = np.diff(binning.starts) * binning.is_categorical
            require(np.array_equal(own_levels, n_levels), "A tree's bins are for other columns than it gets.")
            self._matched[id(binning)] = n_levels

    def _check_combiner(self, combiner: Any, n_members: int, n_scores: int) -> None:
        require(not isinstance(combiner, Stack), "A stack is not fitted.")
        if isinstance(combiner, Stacked):
            self.check(combiner.member, np.broadcast_to(0, n_members * (n_scores - combiner.skipped)), n_scores)
        else:
            self._check_contents(combiner)

    def _check_contents(self, value: Any) -> None:
        """A plugin's member may hold ours anywhere."""
        if isinstance(value, Mapping):
            self._check_all(value.values(), None, None)
        elif isinstance(value, list | tuple | frozenset):
            self._check_all(value, None, None)
        elif isinstance(value, np.ndarray) and value.dtype == object and self._is_new(value):
            self._check_all(value.flat, None, None)
        elif attrs.has(type(value)) and self._is_new(value):
            self._check_all(
                (getattr(value, field.name) for field in attrs.fields(type(value)) if field.init), None, None
            )

    def _is_new(self, value: Any) -> bool:
        is_new = id(value) not in self._visited
        self._visited.add(id(value))
        return is_new
