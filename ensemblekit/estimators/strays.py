"""Keeping a few wild targets, such as a slipped unit or a code for "unknown", from ruling a booster."""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Floats
from ensemblekit.contracts.warning import warn
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.estimators.regressor import BaseRegressor

MOST_STRAYS, ROWS_PER_STRAY = 5, 50  # at each end; more could be a group that a tree can learn
SPANS_AWAY = 100.0


class Ends(NamedTuple):
    """Enough of some rows' least and greatest targets to tell strays, as (some, targets)."""

    kind: TargetKind
    values: Floats
    n_rows: int


class ResistsStrays(BaseRegressor):
    """Reads a stray target as the nearest ordinary one. Each round would otherwise pass its error on to other rows."""

    def _minds_strays(self) -> tuple[bool, bool]:
        """Low ones, and high ones."""
        return True, True

    def _read_target(self, given: Given, kind: TargetKind | None) -> Target:
        target = super()._read_target(given, kind)
        limits = (kind or self._target_kind([_ends(target)])).limits
        return target if limits is None else target._replace(values=np.clip(target.values, *limits), limits=limits)

    def _tally_target(self, given: Given) -> Ends:
        return _ends(super()._read_target(given, None))

    def _target_kind(self, tallies: list[Ends]) -> TargetKind:
        ends = np.sort(np.vstack([tally.values for tally in tallies]), axis=0)
        n_suspects = min(MOST_STRAYS, sum(tally.n_rows for tally in tallies) // ROWS_PER_STRAY)
        return tallies[0].kind._replace(limits=_limits(ends, n_suspects, *self._minds_strays()))


def _ends(target: Target) -> Ends:
    y, depth = target.values.reshape(len(target.values), -1), MOST_STRAYS + 1
    if len(y) > 2 * depth:
        y = np.vstack([np.partition(y, depth, axis=0)[:depth], np.partition(y, -depth, axis=0)[-depth:]])
    return Ends(target.kind, y, len(target.values))


def _limits(ends: Floats, n_suspects: int, minds_low: bool, minds_high: bool) -> Floats | None:
    """(2, targets): where to clip them, or None if no target is a stray."""
    low, high = ends[n_suspects], ends[-1 - n_suspects]
    reach = np.where(high > low, SPANS_AWAY * (high - low), np.inf)
    is_stray = minds_low & (ends < low - reach) | minds_high & (ends > high + reach)
    if not is_stray.any():
        return None
    ordinary = np.where(is_stray, np.nan, ends)
    least, greatest = np.nanmin(ordinary, axis=0), np.nanmax(ordinary, axis=0)
    row, column = np.argwhere(is_stray)[-1]
    warn(
        f"y has {is_stray.sum()} stray value(s), such as {ends[row, column]:g} where the others run from "
        f"{least[column]:g} to {greatest[column]:g}. Each counts as the nearer of those. Check them, or fit log(y)."
    )
    return np.array([np.where(is_stray[0], least, -np.inf), np.where(is_stray[-1], greatest, np.inf)])
