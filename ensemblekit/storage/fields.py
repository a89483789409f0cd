"""Taking checked values out of a stored record."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemblekit.contracts import Array, Floats
from ensemblekit.storage.errors import ModelFileError


class Fields:
    """The fields of one record. Each way to read one states its type."""

    def __init__(self, record: str, values: Mapping[str, Any]) -> None:
        self._record, self._values = record, values

    def require(self, condition: object, name: str, wanted: str) -> None:
        if not condition:
            raise ModelFileError(f"The field {name!r} of a stored {self._record} must be {wanted}.")

    def is_null(self, name: str) -> bool:
        return self.get(name, object) is None

    def get(self, name: str, kind: Any) -> Any:
        value = self._values.get(name)
        if name not in self._values or not isinstance(value, kind):
            self.require(False, name, f"present, and of type {getattr(kind, '__name__', kind)}")
        return value

    def items(self, name: str, kind: Any) -> tuple[Any, ...]:
        items = tuple(self.get(name, list))
        self.require(all(isinstance(item, kind) for item in items), name, "a list of values of the right type")
        return items

    def count(self, name: str, most: float = np.inf) -> int:
        count: int = self.get(name, int)
        self.require(type(count) is int and 0 <= count <= most, name, f"an integer from 0 to {most}")
        return count

    def number(self, name: str) -> float:
        number: float = self.get(name, float)
        self.require(np.isfinite(number), name, "finite")
        return number

    def array(self, name: str, dtype: Any, *shape: int | None) -> Array:
        """An array of this type and shape; None stands for any size."""
        array: Array = self.get(name, np.ndarray)
        fits = array.ndim == len(shape) and all(
            size in (None, own) for size, own in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype != dtype:
            self.require(False, name, f"an array of {np.dtype(dtype)} with shape {shape}")
        return array

    def finite(self, name: str, *shape: int | None) -> Floats:
        array = self.array(name, np.float64, *shape)
        self.require(np.isfinite(array).all(), name, "finite")
        return array
