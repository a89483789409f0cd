"""From a fitted ensemble and some rows to a `shap.Explanation`."""

from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from operator import iadd
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ensemblekit.contracts import Array, DataError, Features, Formula, NotTreesError
from ensemblekit.contracts.link import LOG
from ensemblekit.data.schema import Schema
from ensemblekit.inspection.log_shapley import LogExplainer
from ensemblekit.inspection.plot_data import plotted_and_shown
from ensemblekit.inspection.shapley import Explainer
from ensemblekit.inspection.sums import (
    Sum,
    WeightedTree,
    multiplied_out,
    refusing,
    require_one_column_per_split,
    why_not_added,
)
from ensemblekit.inspection.wave_shapley import WaveExplainer
from ensemblekit.inspection.wording import column_names
from ensemblekit.orchestration import Ensemble
from ensemblekit.trees import Tree

try:
    import shap
except ImportError as error:
    raise ImportError("explain needs shap. Install ensemblekit with the extra `shap`.") from error

MAX_VALUES = 1 << 29  # 4 GiB
ADVICE = (
    "Use one of shap's model-agnostic explainers, such as shap.KernelExplainer(model.predict, X[:50]), or for numeric "
    "columns shap.PermutationExplainer. For a classifier, pass predict_proba."
)

type Explainers = tuple[list[Explainer | WaveExplainer | LogExplainer], float]

#: Laying the trees out takes longer than explaining a few rows, so it is kept while the ensemble lives.
_EXPLAINERS: WeakKeyDictionary[Ensemble, Explainers] = WeakKeyDictionary()


def explain(ensemble: Ensemble, schema: Schema, features: Features, outputs: Sequence[str], n_threads: int) -> Any:
    """`outputs` names the scores. If it names one of two, the second less the first is explained."""
    if ensemble not in _EXPLAINERS:
        with refusing("This model has no exact tree SHAP values", ADVICE):
            _EXPLAINERS[ensemble] = _explainers(ensemble.formula(), len(outputs))
    explainers, offsets = _EXPLAINERS[ensemble]
    if len(features) * (per_row := features.n_columns * len(outputs)) > MAX_VALUES:
        raise DataError(
            f"The SHAP values of {len(features):,} rows would take {8 * len(features) * per_row / 2**30:.1f} GiB. "
            f"Explain at most {MAX_VALUES // per_row:,} rows at a time."
        )
    values = reduce(iadd, (explainer.shapley_values(features, n_threads) for explainer in explainers))
    base = np.tile(np.sum([explainer.expected for explainer in explainers], axis=0), (len(features), 1))
    if offsets and features.offset is not None:
        base += offsets * features.offset[:, None]
    plotted, shown = plotted_and_shown(features, schema)
    explanation = shap.Explanation(
        values if len(outputs) > 1 else values[:, :, 0],
        base if len(outputs) > 1 else base[:, 0],
        plotted if shown is None else np.broadcast_to(0.0, plotted.shape),
        feature_names=column_names(schema),
        output_names=list(outputs) if len(outputs) > 1 else None,
    )
    if shown is not None:
        explanation.data = _as_table(plotted)
        explanation.display_data = _as_table(shown)
    return explanation


def _as_table(cells: Array) -> Any:
    """Given an array of objects, shap's slicer visits every cell to count dimensions, which outlasts the kernel."""
    table = import_module("slicer").Obj(np.empty((1, 1)))
    table.o = cells
    return table


def _explainers(formula: Formula, n_outputs: int) -> Explainers:
    """One for each kind of term in the scores, and the factor of the offsets."""
    require_one_column_per_split(formula)
    scores, is_contrast = _as_one_sum(formula), n_outputs != len(formula.constant)
    logarithms = [LogExplainer(_under_logarithm(inner), weight, is_contrast) for inner, weight, _ in scores.rest]
    scores = _second_less_first(scores) if is_contrast else scores
    return [Explainer(scores.constant, scores.trees), *map(WaveExplainer, scores.waves), *logarithms], scores.offsets


def _under_logarithm(formula: Formula) -> Explainer:
    total = _as_one_sum(formula)
    if total.rest or total.waves or total.offsets:
        raise NotTreesError("a member takes the logarithm of more than trees")
    return Explainer(total.constant, total.trees)


def _as_one_sum(formula: Formula) -> Sum:
    """Only logarithms are left in its `rest`."""
    if reason := why_not_added(formula):
        raise NotTreesError(reason)
    scores = multiplied_out(formula)
    for inner, _, output in scores.rest:
        if inner.codes is not None:
            raise NotTreesError("it counts the votes of members that are not single trees")
        if inner.link == LOG and output is None:
            continue
        reason = why_not_added(inner) or f"its trees' sum goes through a link ({inner.link.function})"
        raise NotTreesError(f"a member is not a sum of trees: {reason}")
    return scores.without_lone_leaves()


def _second_less_first(scores: Sum) -> Sum:
    def contrast(tree: Tree, weight: float, output: int | None) -> WeightedTree:
        if output is None:
            return WeightedTree(Tree(tree.shape, np.diff(tree.values)), weight)
        return WeightedTree(tree, weight if output else -weight)

    waves = [own.mixed(np.array([[-1.0], [1.0]])) for own in scores.waves]
    return Sum(np.diff(scores.constant), 0.0, [contrast(*part) for part in scores.trees], waves, [])
