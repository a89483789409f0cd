"""The stored fields of each built-in fitted class.

These names are the file format, whatever the classes call their attributes. When a class changes, change its
functions here. When the stored fields have to change, add a migration too.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import numpy as np

from ensemblekit.combiners.stack import Linear, Stacked
from ensemblekit.contracts import Combiner, Link, Member
from ensemblekit.contracts.member import LabelMember
from ensemblekit.data.binning import Binning
from ensemblekit.data.columns import Column
from ensemblekit.data.raw import Unit
from ensemblekit.data.schema import MAX_COLUMNS, Schema
from ensemblekit.estimators.intervals import ErrorQuantiles
from ensemblekit.learners.per_output import Outputs
from ensemblekit.learners.smooth import Waves
from ensemblekit.orchestration import Ensemble
from ensemblekit.orchestration.evidence import LogOdds, LogShares
from ensemblekit.storage.fields import Fields
from ensemblekit.storage.tree_layouts import read_binning, read_tree, write_binning, write_tree
from ensemblekit.storage.wave_layouts import read_waves, write_waves
from ensemblekit.trees import Tree

KINDS_WITH_LEVELS = ("categories", "ordered categories")
COLUMN_KINDS = (*KINDS_WITH_LEVELS, "empty", *get_args(Unit))


class Layout(NamedTuple):
    """A class's name in files, its stored fields, and how it is checked and made from those."""

    name: str
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Fields], Any]


def _attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda record: {name: getattr(record, name) for name in names}


def _write_ensemble(ensemble: Ensemble) -> dict[str, Any]:
    settings = _attributes("combiner", "link", "averages", "has_offset", "stop_reason", "failed", "rounds", "restart")
    return settings(ensemble) | {
        "seed": ensemble.seed,
        "start": ensemble.start,
        "weights": np.asarray(ensemble.weights, float),
        "history": {name: np.array(values, float) for name, values in sorted(ensemble.history.items())},
        "members": list(ensemble.members),
    }


def _read_ensemble(fields: Fields) -> Ensemble:
    members = fields.items("members", Member)
    start = fields.finite("start", None)
    link = fields.get("link", Link)
    has_columns = all(-len(start) <= column < len(start) for column in link.columns or ())
    fields.require(len(start) and has_columns, "start", "a number for every score")
    history = {
        name: Fields("history", {name: values}).array(name, np.float64, None).tolist()
        for name, values in fields.get("history", dict).items()
    }
    is_whole = all(isinstance(name, str) and len(values) >= len(members) for name, values in history.items())
    fields.require(is_whole, "history", "named numbers for every member")
    return Ensemble(
        members=members,
        weights=fields.finite("weights", len(members)),
        combiner=fields.get("combiner", Combiner),
        start=start,
        link=link,
        averages=fields.get("averages", bool),
        has_offset=fields.get("has_offset", bool),
        history=history,
        stop_reason=fields.get("stop_reason", str | None),
        failed=fields.get("failed", bool),
        rounds=fields.count("rounds"),
        restart=fields.count("restart", len(members)),
        seed=fields.count("seed"),
    )


def _write_link(link: Link) -> dict[str, Any]:
    columns = None if link.columns is None else list(link.columns)
    return {"function": link.function, "scale": float(link.scale), "columns": columns}


def _read_link(fields: Fields) -> Link:
    columns = None if fields.is_null("columns") else fields.items("columns", int)
    return Link(fields.get("function", str), fields.number("scale"), columns)


def _write_schema(schema: Schema) -> dict[str, Any]:
    """Columns of plain numbers are only named, since there may be millions."""
    others = {index: column for index, column in enumerate(schema.columns) if column.kind != "numbers"}
    return _attributes("has_names", "offset", "backend")(schema) | {
        "names": [column.name for column in schema.columns],
        "other_columns": [
            {"position": index, "kind": own.kind, "levels": list(own.levels), "is_open_ended": own.is_open_ended}
            | ({} if own.level_unit == "numbers" else {"level_unit": own.level_unit})
            for index, own in others.items()
        ],
    }


def _read_schema(fields: Fields) -> Schema:
    names = fields.get("names", list)
    fields.require(0 < len(set(names)) == len(names) <= MAX_COLUMNS, "names", f"1 to {MAX_COLUMNS:,} distinct names")
    columns = [Column(name) for name in names]
    for other in (
        Fields("column", {"level_unit": "numbers"} | values) for values in fields.items("other_columns", dict)
    ):
        index = other.count("position", len(names) - 1)
        kind = other.get("kind", str)
        unit = other.get("level_unit", str)
        levels = other.items("levels", str | int | float if unit == "numbers" else int)
        other.require(unit in get_args(Unit), "level_unit", f"one of {get_args(Unit)}")
        other.require(kind in COLUMN_KINDS, "kind", f"one of {COLUMN_KINDS}")
        other.require(bool(levels) == (kind in KINDS_WITH_LEVELS), "levels", "given for categories, and only for them")
        columns[index] = Column(names[index], kind, levels, other.get("is_open_ended", bool), unit)
    offset = None if fields.is_null("offset") else fields.count("offset", len(names) - 1)
    return Schema(tuple(columns), fields.get("has_names", bool), offset, fields.get("backend", str))


def _read_calibration(fields: Fields) -> ErrorQuantiles:
    errors = fields.array("errors", np.float64, None, None)
    fields.require(errors.size, "errors", "not empty")
    return ErrorQuantiles(errors, fields.finite("coverage", *errors.shape))


def _read_label(fields: Fields) -> LabelMember:
    return LabelMember(fields.get("member", Member), fields.finite("codes", None, None))


def _read_linear(fields: Fields) -> Linear:
    intercepts = fields.finite("intercepts", None)
    return Linear(fields.finite("coefficients", None, len(intercepts)), intercepts, fields.get("is_logistic", bool))


def _read_stacked(fields: Fields) -> Stacked:
    return Stacked(fields.get("member", Member), fields.count("skipped", 1))


LAYOUTS: dict[type, Layout] = {
    Binning: Layout("binning", write_binning, read_binning),
    ErrorQuantiles: Layout("calibration", _attributes("errors", "coverage"), _read_calibration),
    Ensemble: Layout("ensemble", _write_ensemble, _read_ensemble),
    LabelMember: Layout("label", _attributes("member", "codes"), _read_label),
    Linear: Layout("linear_stack", _attributes("coefficients", "intercepts", "is_logistic"), _read_linear),
    Link: Layout("link", _write_link, _read_link),
    LogShares: Layout(
        "log_shares",
        _attributes("member", "floor"),
        lambda fields: LogShares(fields.get("member", Member), fields.finite("floor", None)),
    ),
    LogOdds: Layout("log_odds", _attributes("member"), lambda fields: LogOdds(fields.get("member", Member))),
    Outputs: Layout(
        "outputs",
        lambda outputs: {"members": list(outputs.members)},
        lambda fields: Outputs(fields.items("members", Member)),
    ),
    Schema: Layout("schema", _write_schema, _read_schema),
    Stacked: Layout("stacked", _attributes("member", "skipped"), _read_stacked),
    Tree: Layout("tree", write_tree, read_tree),
    Waves: Layout("waves", write_waves, read_waves),
}
