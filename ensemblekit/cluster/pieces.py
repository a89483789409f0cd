"""What is kept of a partition once it is read, and how such pieces become the rows of a fit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from attrs import evolve, frozen

from ensemblekit.cluster.features import Absent
from ensemblekit.cluster.spread import Place
from ensemblekit.contracts import Array, Context, Features, Floats, Ints, Sample
from ensemblekit.contracts.context import SideData
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.run import Rowset


class Piece(NamedTuple):
    """Some rows. For trees it has their codes, and for other learners their values."""

    numbers: Ints  # in the user's table
    target: Array
    weight: Floats | None
    offset: Floats | None
    values: Array | None
    side: dict[str, Array]
    codes: list[Array]  # (columns, rows) for each binning
    frame: Any

    @classmethod
    def of(cls, binnings: Sequence[Binning] | None, rows: Rowset, place: Place) -> Piece:
        """Without binnings, it keeps the values."""
        sample, features = rows.sample, rows.sample.features
        return cls(
            (features.row_numbers + place.first_given).astype(np.uint32),
            sample.target,
            sample.row_weight if place.is_weighted else None,
            features.offset,
            None if binnings else features.values,
            dict(rows.context.side.items()),
            [binning.codes(features) for binning in binnings or ()],
            None if binnings else features.frame(),
        )

    def take(self, rows: Ints) -> Piece:
        return self._replace(
            **{name: own[rows] for name, own in self._arrays().items()},
            side={name: own[rows] for name, own in self.side.items()},
            codes=[own.take(rows, axis=1) for own in self.codes],
            frame=None if self.frame is None else nw.from_native(self.frame, eager_only=True)[rows].to_native(),
        )

    @staticmethod
    def joined(*pieces: Piece) -> Piece:
        first, frames = pieces[0], (nw.from_native(piece.frame) for piece in pieces)
        arrays: Any = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in first._arrays()}
        return first._replace(
            **arrays,
            side={name: np.concatenate([piece.side[name] for piece in pieces]) for name in first.side},
            codes=[np.concatenate(own, axis=1) for own in zip(*(piece.codes for piece in pieces), strict=True)],
            frame=None if first.frame is None else nw.concat(frames).to_native(),
        )

    def row_bytes(self) -> float:
        """About; a frame is taken to be the size of its values."""
        n_bytes = sum(own.nbytes for own in (*self._arrays().values(), *self.side.values(), *self.codes))
        frame_bytes = 0 if self.frame is None or self.values is None else self.values.nbytes
        return float((n_bytes + frame_bytes) / len(self.target))

    def _arrays(self) -> dict[str, Any]:
        """The fields that are one array, with an entry for each row."""
        return {name: own for name, own in self._asdict().items() if isinstance(own, np.ndarray)}


@frozen(eq=False)
class Layout:
    """What all pieces have in common.

    Attributes:
        context: That of the fit, without any rows.
        binnings: By the key under which the learners look for each.
    """

    context: Context
    n_levels: Ints
    names: tuple[Any, ...] | None
    is_time: Array
    allowed_columns: Ints | None
    binnings: dict[Any, Binning]

    def rowset(self, piece: Piece, kind: Callable[..., Features] = Features, **changes: Any) -> Rowset:
        """The piece as the rows of a fit. `kind` makes its features, and `changes` are to the context."""

        def frame(numbers: Ints, columns: Ints | None) -> Any:
            whole = nw.from_native(piece.frame, eager_only=True)
            return (whole if columns is None else whole[:, columns])[piece.numbers.searchsorted(numbers)].to_native()

        n_rows, n_classes = len(piece.target), self.context.task.n_classes
        features = kind(
            Absent((n_rows, len(self.n_levels))) if piece.values is None else read_only(piece.values),
            self.n_levels,
            self.names,
            is_time=self.is_time,
            weight=piece.weight,
            offset=piece.offset,
            row_numbers=piece.numbers,
            source=None if piece.frame is None else frame,
        )
        for (key, binning), codes in zip(self.binnings.items(), piece.codes, strict=False):
            features.keep(key, binning)
            features.keep(binning, np.require(codes, requirements=["C", "W"]))
        target, weight = read_only(piece.target), read_only(np.ones(n_rows) if piece.weight is None else piece.weight)
        features.guide = target, n_classes
        sample = Sample(
            features=features,
            target=target,
            n_classes=n_classes,
            weight=weight[:, None],
            allowed_columns=self.allowed_columns,
        )
        side = SideData({name: read_only(values) for name, values in piece.side.items()})
        return Rowset(sample, evolve(self.context, weight=weight, side=side, **changes))
