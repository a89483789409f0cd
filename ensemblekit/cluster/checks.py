"""What is checked before a cluster is set to work."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from attrs import evolve

from ensemblekit import registry
from ensemblekit.contracts import ClusterError, Context, Loss, Part, RecipeError
from ensemblekit.contracts.part import parameters_of
from ensemblekit.orchestration.run import Rowset
from ensemblekit.orchestration.stagewise import StagewisePlan
from ensemblekit.orchestration.stopping import loss_target


def check_workers(client: Any) -> None:
    """Raise unless every worker has this version of ensemblekit, and the same plugins installed."""

    def installed() -> dict[str, str]:  # nested, so that it is sent as code to a worker that lacks this module
        try:
            from ensemblekit import registry
        except ImportError:
            return {}
        return {entry.package: entry.version for entry in registry.entries() if entry.version}

    ours = installed()
    for address, theirs in client.run(installed, on_error="ignore").items():
        for package in sorted(ours.keys() | theirs.keys(), key=lambda name: (name != "ensemblekit", name)):
            if ours.get(package) != theirs.get(package):
                here, there = (
                    f"{package} {own[package]}" if package in own else f"no {package}" for own in (ours, theirs)
                )
                raise ClusterError(f"The worker at {address} has {there}, and the client has {here}. Install the same.")


def with_names_resolved(part: Any, kind: str | None = None) -> Any:
    """A recipe that holds the parts themselves, so that one which only the client has registered is sent along."""
    if isinstance(part, tuple):
        return tuple(with_names_resolved(one, kind) for one in part)
    part = registry.resolve(kind, part) if kind and isinstance(part, str) else part
    fields = [field for field in parameters_of(part) if "kind" in field.metadata] if isinstance(part, Part) else []
    inner = {field.alias: with_names_resolved(getattr(part, field.name), field.metadata["kind"]) for field in fields}
    return evolve(part, **inner) if inner else part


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
    scores, half = rng.normal(size=(len(y), loss.n_scores(task))), np.arange(0, len(y), 2)
    methods: dict[str, Callable[..., Any]] = {"start": loss.start, "gradient": loss.gradient}
    methods |= {"curvature": loss.curvature} if "curvature" in loss.gives else {}
    for name, method in (methods | ({"value": loss.value} if loss.has_value else {})).items():
        own, recording = scores * (name != "start"), _Recording(some.context)
        with np.errstate(all="ignore"):
            whole = np.asarray(method(y, own, evolve(some.context, reductions=recording)))
            try:
                part = method(y[half], own[half], evolve(some.context.take(half), reductions=recording.replayed()))
            except StopIteration:
                part = np.inf
        if not np.allclose(part, whole[half] if whole.ndim and name != "start" else whole, 1e-9, 0, equal_nan=True):
            _refuse(loss, f"Its {name} looks at other rows. Do that with the context's sum, mean, max and quantile.")


class _Recording:
    """Reductions that keep their answers, or give kept ones again."""

    def __init__(self, context: Context, replay: Iterator[Any] | None = None) -> None:
        self.context, self.replay = context, replay
        self.answers: list[Any] = []

    def replayed(self) -> "_Recording":
        return _Recording(self.context, iter(self.answers))

    def __getattr__(self, name: str) -> Any:
        def reduce(*arguments: Any) -> Any:
            answer = next(self.replay) if self.replay else getattr(self.context.reductions, name)(*arguments)
            self.answers.append(answer.copy())
            return answer

        return reduce


def _refuse(part: Part, advice: str) -> None:
    raise RecipeError(f"The {part.kind} {part!r} can't run on rows that are spread over workers. {advice}")
