"""Laws for parts of every kind, and for recipes."""

import pickle
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import get_args

import attrs
import numpy as np

from ensemblekit import registry
from ensemblekit.contracts.part import Part, Scope
from ensemblekit.orchestration import Recipe
from ensemblekit.registry.hooks import KINDS
from ensemblekit.storage import load, save
from ensemblekit.testing.case import Case, Law, require, require_close


def declaration(case: Case) -> None:
    part = case.part
    require(part.scope in get_args(Scope), f"scope must be one of {get_args(Scope)}, not {part.scope!r}")
    require(isinstance(part.gives, frozenset), f"gives must be a property that is a frozenset, not {part.gives!r}")
    unknown = set(part.needs) - {*KINDS, "task", "output"}
    require(not unknown, f"needs has {sorted(unknown)}, but its keys are kinds of part, 'task' or 'output'")
    declared = attrs.fields_dict(type(part)) if attrs.has(type(part)) else {}
    hidden = sorted(set(getattr(part, "__dict__", ())) - set(declared))
    require(not hidden, f"it holds {hidden}, which searches and saved models would lose; use @attrs.frozen fields")


def fitting(case: Case) -> None:
    predictions = case.predict(case.fit())
    require(np.isfinite(predictions).all(), f"{case.recipe!r} predicts NaN or infinity")


def determinism(case: Case) -> None:
    first, second = (case.predict(case.fit(case.model(n_jobs=n_jobs))) for n_jobs in (1, 2))
    require_close(second, first, "two fits with one seed differ; draw only from context.rng, and keep no state", 0)


def pickling(case: Case) -> None:
    model = case.fit()
    expected = case.predict(model)
    require_close(case.predict(pickle.loads(pickle.dumps(model))), expected, "an unpickled model differs", 0)
    refitted = case.fit(pickle.loads(pickle.dumps(case.model())))
    require_close(case.predict(refitted), expected, "the unpickled part fits another model", 0)


def saving(case: Case) -> None:
    with _registered(case.part), TemporaryDirectory() as folder:
        model, path = case.fit(), Path(folder, "model")
        save(model, path)
        require_close(case.predict(load(path)), case.predict(model), "a saved and loaded model differs", 0)


def _registered(part: Part) -> AbstractContextManager[None]:
    """A file refers to parts by name, so one that has none yet is lent one."""
    if isinstance(part, Recipe) or any(entry.provider is type(part) for entry in registry.entries(part.kind)):
        return nullcontext()
    plugin = SimpleNamespace(**{KINDS[part.kind][0]: registry.hookimpl(lambda: {"part": part})})
    return registry.temporarily(plugin, "part-under-test")


IN_A_MODEL: list[Law] = [fitting, determinism, pickling, saving]
