"""Refusing a stagewise recipe whose parts need all the rows in one place."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from attrs import evolve

from ensemblekit.contracts import Array, Context, Floats, Loss, Part, RecipeError
from ensemblekit.orchestration.run import Rowset
from ensemblekit.orchestration.stagewise import StagewisePlan
from ensemblekit.orchestration.stopping import loss_target


def check_shareable(plan: StagewisePlan, has_validation: bool) -> None:
    """Raise unless every part can work on one worker's rows."""
    if "shards" not in plan.learner.gives:
        _refuse(plan.learner, "Use trees with max_leaf_nodes or max_depth, at most 255 bins, and no combine_features.")
    for sampler in plan.samplers:
        if sampler.scope != "row" and "shards" not in sampler.gives:
            _refuse(sampler, "Use 'subsample', 'bootstrap', 'goss', 'subspace', or a sampler whose scope is 'row'.")
    for part in (plan.loss, plan.step):
        if part.scope == "group":
            _refuse(part, "The rows of one group may be on several workers.")
    if plan.stopping and not has_validation:
        raise RecipeError("On Dask collections, early stopping needs X_val and y_val. Dask's random_split makes them.")
    if plan.stopping and plan.stopping.scoring != "loss":
        raise RecipeError(
            "A scorer needs all the validation rows in one place. On Dask collections use scoring='loss'."
        )


def check_loss(loss: Loss, some: Rowset) -> None:
    """Raise if the loss looks across rows other than through the context.

    It is run on some rows, and again on half of them with the first run's reductions, as a worker would run it.
    """
    rng, task, y = np.random.default_rng(0), some.context.task, loss_target(some.sample)
    y = rng.integers(task.n_classes, size=y.shape) if task.n_classes else y
    scores = rng.normal(size=(len(y), loss.n_scores(task)))
    for name in ["start", "gradient", *loss.gives & {"curvature"}, *["value"] * loss.has_value]:
        if not _agrees_on_half(getattr(loss, name), y, scores, some.context, is_by_row=name != "start"):
            _refuse(loss, f"Its {name} looks at other rows. Do that with the context's sum, mean, max and quantile.")


def _agrees_on_half(method: Callable[..., Any], y: Array, scores: Floats, context: Context, is_by_row: bool) -> bool:
    half, answers = np.arange(0, len(y), 2), []
    scores = scores if is_by_row else np.zeros_like(scores)

    def record(name: str, *arguments: Any) -> Floats:
        answer: Floats = getattr(context.reductions, name)(*arguments)
        answers.append(answer.copy())
        return answer

    def with_reductions(own: Context, reduce: Callable[..., Floats]) -> Context:
        reductions: Any = SimpleNamespace(**{name: partial(reduce, name) for name in ("sum", "max", "quantile")})
        return evolve(own, reductions=reductions)

    with np.errstate(all="ignore"):
        whole, replay = np.asarray(method(y, scores, with_reductions(context, record))), iter(answers)
        try:
            part = method(y[half], scores[half], with_reductions(context.take(half), lambda *_: next(replay)))
        except StopIteration:
            return False
    return np.allclose(part, whole[half] if is_by_row and whole.ndim else whole, 1e-9, 0, equal_nan=True)


def _refuse(part: Part, advice: str) -> None:
    raise RecipeError(f"The {part.kind} {part!r} can't run on rows that are spread over workers. {advice}")
