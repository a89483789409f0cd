"""Pickling without the bins. Trees from every worker then share the client's, as trees of one process do."""

import io
import pickle
from typing import Any

import cloudpickle

from ensemblekit.cluster.pieces import Layout


def packed(value: Any, layout: Layout) -> bytes:
    numbers = {id(binning): number for number, binning in enumerate(layout.binnings.values())}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, inner: Any) -> int | None:
            return numbers.get(id(inner))

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def unpacked(packed: bytes, layout: Layout) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return list(layout.binnings.values())[number]

    return Unpickler(io.BytesIO(packed)).load()
