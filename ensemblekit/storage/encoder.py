"""From a model's objects to JSON values and blocks. An object with the key `$` says what it stands for."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from ensemblekit import registry
from ensemblekit.contracts import Array, Member, Part, RecipeError
from ensemblekit.contracts.part import parameters_of
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.parameters import PARAMETER_KINDS
from ensemblekit.learners.scikit_learn import ScikitLearn, Wrapped
from ensemblekit.registry import Entry
from ensemblekit.storage import naming
from ensemblekit.storage.blocks import BlockWriter
from ensemblekit.storage.errors import ModelFileError, require
from ensemblekit.storage.estimators import TRAINING_ONLY, Unsaved
from ensemblekit.storage.layouts import LAYOUTS
from ensemblekit.storage.scalars import SPELLINGS
from ensemblekit.storage.splitters import is_splitter, splitter_parameters

Node = dict[str, Any]
USE_PICKLE = "Or save the model with pickle or joblib."


class Encoder:
    """Encodes the values of one file.

    Attributes:
        plugins: The version of each package that the values need.
        left_out: The names of the parameters that could not be stored.
    """

    def __init__(self) -> None:
        self.arrays = BlockWriter()
        self.plugins: dict[str, str] = {}
        self.left_out: set[str] = set()
        self._classes = {entry.provider: entry for entry in reversed(registry.entries("member"))}
        self._seen: dict[int, tuple[Any, Node]] = {}  # holding each object, so that its id is not used again
        self._n_shared = 0

    def encode(self, value: Any, purpose: str = "") -> Any:
        """`purpose` is the name of the field that holds the value."""
        if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, np.ndarray) or type(value) in self._classes:
            return self._once(value, purpose)
        if isinstance(value, np.generic) and not isinstance(value, float):
            if value.dtype.kind in "biu":
                return value.item()
            return {"$": "scalar", "rows": self.arrays.add(np.array([value]), purpose)}
        if isinstance(value, list):
            return [self.encode(item, purpose) for item in value]
        if isinstance(value, tuple | range):
            return {"$": "tuple", "items": self.encode(list(value), purpose)}
        if isinstance(value, set | frozenset):
            return {"$": "set", "items": self.encode(sorted(value, key=repr), purpose)}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != "$" for key in value):
                return self._fields(value)
            return {"$": "dict", "items": self.encode([list(pair) for pair in value.items()], purpose)}
        return self._other(value, purpose)

    def estimator(self, estimator: BaseEnsemble, **replaced: Any) -> Node:
        """Its class and parameters."""
        parameters = estimator.get_params(deep=False) | replaced
        if parameters.get("callbacks"):
            parameters["callbacks"] = None
            self.left_out.add("callbacks")
        name = self._name(self._class_entry(estimator))
        return {"$": "estimator", "name": name, "parameters": self._parameters(parameters, PARAMETER_KINDS)}

    def _once(self, value: Any, purpose: str) -> Node:
        """Arrays and the records that members share are written once, and then referred to."""
        if isinstance(value, BaseEnsemble):
            require(purpose in (*PARAMETER_KINDS, "estimators"), f"{purpose} holds a whole estimator. {USE_PICKLE}")
            return self.estimator(value)
        if isinstance(value, Member | Part):
            return self._record(value)
        if id(value) not in self._seen:
            node = self._array(value, purpose) if isinstance(value, np.ndarray) else self._record(value)
            self._seen[id(value)] = value, node
            return node
        first = self._seen[id(value)][1]
        if "id" not in first:
            first["id"], self._n_shared = self._n_shared, self._n_shared + 1
        return {"$": "same", "as": first["id"]}

    def _array(self, array: Array, purpose: str) -> Node:
        require(not np.ma.isMaskedArray(array), f"{purpose} is a masked array, which can't be stored. {USE_PICKLE}")
        if array.dtype.kind in "OT":
            items = self.encode(array.ravel().tolist(), purpose)
            return {"$": "objects", "dtype": array.dtype.kind, "shape": list(array.shape), "items": items}
        return {"$": "array" if array.ndim else "scalar", "rows": self.arrays.add(np.atleast_1d(array), purpose)}

    def _record(self, value: Any) -> Node:
        entry = self._class_entry(value)
        if layout := LAYOUTS.get(type(value)):
            fields = layout.write(value)
        else:
            require(attrs.has(type(value)), f"{type(value).__name__} must be an attrs class to be saved. {USE_PICKLE}")
            fields = {field.alias: getattr(value, field.name) for field in parameters_of(value)}
        return {"$": "record", "name": self._name(entry), "fields": self._fields(fields)}

    def _other(self, value: Any, purpose: str) -> Any:
        for tag, spelling in SPELLINGS.items():
            if isinstance(value, spelling.kind):
                require(not getattr(value, "nanosecond", 0), f"{value!r} is finer than a microsecond. {USE_PICKLE}")
                return {"$": tag, "text": spelling.write(value)}
        if isinstance(value, Unsaved):
            return {"$": "unsaved", "text": value.was}
        if is_splitter(value):
            parameters = self._fields(splitter_parameters(value))
            return {"$": "splitter", "name": type(value).__name__, "parameters": parameters}
        if isinstance(value, BaseEnsemble):
            return self.estimator(value)
        if isinstance(value, Wrapped | ScikitLearn) or hasattr(value, "set_params"):
            foreign = value.estimator if isinstance(value, Wrapped | ScikitLearn) else value
            raise ModelFileError(
                f"It wraps {type(foreign).__name__} as a scikit-learn estimator, which a model file can't hold. "
                "Save it with pickle or joblib instead."
            )
        if isinstance(value, Part):
            return self._part(value)
        if hasattr(value, "to_numpy") and np.ndim(value) == 1:  # such as a dataframe's columns
            return self.encode(np.asarray(value), purpose)
        require(
            isinstance(value, Member) or attrs.has(type(value)),
            f"{purpose} holds {value!r}, which is not data. {USE_PICKLE}",
        )
        return self._record(value)

    def _part(self, part: Part) -> Node:
        try:
            entry, parameters = naming.describe(part)
        except RecipeError as error:
            raise ModelFileError(f"{error} {USE_PICKLE}") from error
        parameters = self._parameters(parameters, naming.part_kinds(entry))
        return {"$": "part", "kind": entry.kind, "name": self._name(entry), "parameters": parameters}

    def _parameters(self, parameters: Mapping[str, Any], kinds: Mapping[str, str]) -> Node:
        for name in kinds.keys() & parameters.keys():
            for part in parameters[name] if isinstance(parameters[name], tuple) else [parameters[name]]:
                with suppress(RecipeError):  # a preset may give the word a meaning of its own
                    if isinstance(part, str):
                        self._name(registry.find(kinds[name], part))
        return {name: self._parameter(name, value) for name, value in parameters.items()}

    def _parameter(self, name: str, value: Any) -> Any:
        seen = self._seen.copy() if name in TRAINING_ONLY else None
        try:
            return self.encode(value, name)
        except ModelFileError:
            if seen is None:
                raise
        self._seen = seen  # nothing may refer to what is dropped
        self.left_out.add(name)
        return self.encode(Unsaved(getattr(value, "__name__", type(value).__name__)))

    def _fields(self, fields: Mapping[str, Any]) -> Node:
        return {name: self.encode(value, name) for name, value in fields.items()}

    def _class_entry(self, value: Any) -> Entry:
        if (kind := type(value)) not in self._classes:
            raise ModelFileError(
                f"{kind.__name__} is not registered. {naming.how_to_register('member', kind)} {USE_PICKLE}"
            )
        return self._classes[kind]

    def _name(self, entry: Entry) -> str:
        if entry.package != naming.OWN_PACKAGE:
            self.plugins[entry.package] = entry.version
        return entry.full_name
