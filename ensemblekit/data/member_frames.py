"""The user's table, for members that read it themselves."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw

from ensemblekit.contracts import DataError, Ints
from ensemblekit.data.columns import Column
from ensemblekit.data.source import Source
from ensemblekit.data.sources import read_table


def frame_for_member(known: Sequence[Column], backend: str, source: Source, rows: Ints, chosen: Ints | None) -> Any:
    """Some rows and columns as training had them: in its order, its library and its spelling of levels."""
    frame = source.frame(backend)
    if frame is None:
        raise DataError("A member of this model was trained on a dataframe, so X must be one too.")
    columns = known if chosen is None else [known[index] for index in chosen]
    positions = {name: position for position, name in enumerate(frame.columns)}
    frame = frame[:, [positions[column.name] for column in columns]][rows]
    if frame.implementation.value != backend:
        frame = nw.from_dict(frame.to_dict(as_series=False), backend=backend)  # type: ignore[arg-type]
    table = read_table(frame.to_native())
    for index, column in enumerate(columns):
        if column.levels and (respellings := column.respellings(table.column(index))):
            values = [respellings.get(value, value) for value in frame[:, index].to_list()]
            frame = frame.with_columns(nw.new_series(column.name, values, backend=frame.implementation))
    return frame.to_native()
