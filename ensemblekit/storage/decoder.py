"""From a file's JSON values and blocks to objects. Classes come from the registry and from nowhere else."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ensemblekit import registry
from ensemblekit.contracts import Array, Member, Part
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.storage import naming
from ensemblekit.storage.errors import ModelFileError, require
from ensemblekit.storage.estimators import Unsaved
from ensemblekit.storage.fields import Fields
from ensemblekit.storage.layouts import LAYOUTS
from ensemblekit.storage.scalars import SPELLINGS
from ensemblekit.storage.splitters import build_splitter

MAX_DEPTH = 128  # of values; a level of nested recipes takes up to four


class Decoder:
    """Decodes the values of one file, in the order in which they were written."""

    def __init__(self, blocks: Sequence[Array]) -> None:
        self._blocks = blocks
        self._unused_rows = [len(block) for block in blocks]
        self._classes = {entry.full_name: entry.provider for entry in registry.entries("member")}
        self._shared: dict[int, Any] = {}

    def decode(self, node: Any, depth: int = 0) -> Any:
        if not isinstance(node, list | dict):
            return node
        if depth > MAX_DEPTH:
            raise ModelFileError(f"Its content is nested more than {MAX_DEPTH} levels deep.")
        if isinstance(node, list):
            return [self.decode(item, depth + 1) for item in node]
        if "$" not in node:
            return {name: self.decode(item, depth + 1) for name, item in node.items()}
        value = self._tagged(node, depth)
        if "id" in node:
            # Otherwise a small file could describe a model that takes for ever to walk.
            is_shareable = node["$"] in ("array", "objects", "scalar", "record") and not isinstance(
                value, Member | Part
            )
            require(is_shareable, "Only arrays, and records other than members, can be shared.")
            self._shared[node["id"]] = value
        return value

    def _tagged(self, node: dict[str, Any], depth: int) -> Any:
        match node:
            case {"$": "array", "rows": [int(block), int(start), int(stop)]}:
                return self._rows(block, start, stop)
            case {"$": "same", "as": int(number)} if number in self._shared:
                return self._shared[number]
            case {"$": "record", "name": str(name), "fields": dict(fields)}:
                return self._record(name, self._named(fields, depth))
            case {"$": "part", "kind": str(kind), "name": str(name), "parameters": dict(parameters)} if (
                kind != "member"
            ):
                return naming.build(naming.find(kind, name), self._named(parameters, depth))
            case {"$": "estimator", "name": str(name), "parameters": dict(parameters)}:
                require(issubclass(self._class(name), BaseEnsemble), f"{name} is not an estimator.")
                return self._class(name)(**self._named(parameters, depth))
            case {"$": "splitter", "name": str(name), "parameters": dict(parameters)}:
                return build_splitter(name, self._named(parameters, depth))
            case {"$": "scalar", "rows": [int(block), int(start), int(stop)]}:
                return self._rows(block, start, stop).reshape(())[()]
            case {"$": "objects", "dtype": "O" | "T" as dtype, "shape": list(shape), "items": list(items)}:
                return np.fromiter(self.decode(items, depth), object).astype(dtype).reshape(shape)
            case {"$": "tuple" | "set" | "dict" as tag, "items": list(items)}:
                return {"tuple": tuple, "set": frozenset, "dict": dict}[tag](self.decode(items, depth))
            case {"$": "unsaved", "text": str(text)}:
                return Unsaved(text)
            case {"$": str(tag), "text": str(text)} if tag in SPELLINGS:
                return SPELLINGS[tag].read(text)
        raise ModelFileError(f"A value tagged {node['$']!r:.40} is not as the format describes.")

    def _named(self, values: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.decode(value, depth + 1) for name, value in values.items()}

    def _rows(self, block: int, start: int, stop: int) -> Array:
        is_inside = 0 <= block < len(self._blocks) and 0 <= start <= stop <= len(self._blocks[block])
        require(is_inside and stop - start <= self._unused_rows[block], "An array is outside its block.")
        self._unused_rows[block] -= stop - start
        return self._blocks[block][start:stop]

    def _record(self, name: str, fields: dict[str, Any]) -> Any:
        kind = self._class(name)
        if layout := LAYOUTS.get(kind):
            return layout.read(Fields(layout.name, fields))
        require(attrs.has(kind), f"{name} is not an attrs class.")
        return kind(**fields)  # its validators check it

    def _class(self, name: str) -> Any:
        return self._classes.get(name) or registry.find("member", name).provider
