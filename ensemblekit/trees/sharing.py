"""Growing one tree on rows that several processes share.

Each process runs the usual leader's loop, with the totals and histograms of all rows, so all make the same splits.
Only dividing a node differs: the loop calls back to here, where the peers add up the smaller child's histogram.
A waiting leaf's split is already known, so the likeliest ones are divided early and travel in the same exchange.
They keep their place in the queue, which leaves the tree exactly as it would be in one process.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import Array, Ints
from ensemblekit.contracts.peers import Peers
from ensemblekit.kernels import kernel, u
from ensemblekit.kernels.intrinsics import reference_to
from ensemblekit.trees.entries import is_pure
from ensemblekit.trees.growth import Ledger, open_children, tasks_for
from ensemblekit.trees.state import NONE, Growth
from ensemblekit.trees.tasks import SEARCH, SPLIT
from ensemblekit.trees.team import Crew, run

Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class Division(NamedTuple):
    """A node's children, left and right, before they have their numbers in the tree."""

    spans: Ints
    slots: Ints
    smaller: int
    is_mixed: Array


class Sharing:
    """Answers one tree's leader.

    Attributes:
        address: What the leader calls, with the kind of job, a node, and the number of waiting leaves.
        error: What went wrong, if anything. It can't be raised through the kernel.
    """

    def __init__(self, crew: Crew, ledger: Ledger, peers: Peers) -> None:
        self.crew, self.ledger, self.peers = crew, ledger, peers
        self.nodes, self.rules = crew.growth.nodes, crew.growth.rules
        self.divided: dict[int, Division] = {}
        self.error: BaseException | None = None
        n_bins = np.diff(crew.growth.table.first_cell)
        is_allowed = np.bincount(crew.growth.columns, minlength=len(n_bins)) > 0
        self.cell_width = crew.growth.histograms.shape[1] // n_bins.sum()
        self.lanes: Any = slice(None) if is_allowed.all() else is_allowed.repeat(n_bins * self.cell_width)
        self.callback = Callback(self._answer)
        self.address = ctypes.c_size_t.from_buffer(self.callback).value  # ctypes.cast would make a reference cycle

    def close(self) -> None:
        del self.callback  # it refers back to this, which would keep the tree's rows until a garbage collection
        if self.error:
            raise self.error

    def _answer(self, kind: int, parent: int, n_waiting: int) -> None:
        try:
            if kind == SPLIT and not self.error:
                self._supply_children(parent, n_waiting)
            elif not self.error:
                self.nodes.totals[0] = self.peers.merge(self.nodes.totals[0].copy(), np.add)
        except BaseException as error:
            self.error, self.ledger.cancelled[0] = error, 1
        if self.error and kind == SPLIT:
            children = self._children(parent)
            self.nodes.spans[children], self.nodes.info["is_open"][children] = 0, False

    def _supply_children(self, parent: int, n_waiting: int) -> None:
        """Give them their rows and histograms, and in `is_open` whether their responses differ."""
        info, children = self.nodes.info, self._children(parent)
        n_splits_left = self.rules.max_leaves - 1 - children.stop // 2
        if parent not in self.divided:
            is_searched = n_splits_left > 0 and (parent == NONE or self._has_grandchildren(parent))
            self.divided[parent] = self._divide(parent, children.start, is_searched)
            if is_searched:
                early = self._likely_next(n_waiting, n_splits_left)
                self.divided |= {node: self._divide(node, children.stop, True) for node in early}
                info["child"][early] = NONE
                self._exchange([self.divided[node] for node in (parent, *early)])
        own = self.divided.pop(parent)
        self.nodes.spans[children], info["slot"][children] = own.spans, own.slots
        info["is_open"][children] = own.is_mixed

    def _children(self, parent: int) -> slice:
        left = 0 if parent == NONE else int(self.nodes.info["child"][parent])
        return slice(left, left + 2 if left else 1)

    def _has_grandchildren(self, node: Any) -> Any:
        return self.nodes.info["depth"][node] + 1 < self.rules.max_depth

    def _likely_next(self, n_waiting: int, n_splits_left: int) -> list[int]:
        """Leaves that are yet to be made will take some of the remaining splits, so most are kept for those."""
        waiting = self.ledger.frontier[:n_waiting]
        waiting = waiting[np.lexsort((waiting, -self.nodes.info["gain"][waiting]))][: (n_splits_left + 3) // 4]
        return [node for node in waiting[self._has_grandchildren(waiting)].tolist() if node not in self.divided]

    def _divide(self, parent: int, left: int, is_searched: bool) -> Division:
        """The smaller child takes a free slot, with the sums of our own rows; the larger takes its parent's."""
        growth, free_slots, slot = self.crew.growth, self.ledger.free_slots, NONE
        if is_searched:
            slot, free_slots[0] = int(free_slots[free_slots[0]]), free_slots[0] - 1
        is_wide = not self.rules.stores_pairs
        smaller = _divide_rows(self.crew, parent, left, NONE if is_wide else slot)
        if is_searched and is_wide:
            _sum_wide(growth, smaller, growth.histograms[slot].reshape(-1, self.cell_width))
        children = slice(left, left + 2 if left else 1)
        slots = np.full(children.stop - left, self.nodes.info["slot"][parent])
        slots[smaller - left] = slot
        is_mixed = self.nodes.info["is_open"][children] > 0
        return Division(self.nodes.spans[children].copy(), slots, smaller - left, is_mixed)

    def _exchange(self, divisions: list[Division]) -> None:
        histograms = self.crew.growth.histograms
        ours = [part for own in divisions for part in (histograms[own.slots[own.smaller]][self.lanes], own.is_mixed)]
        merged = self.peers.merge(np.concatenate(ours), np.add)
        parts = np.split(merged, np.cumsum([len(part) for part in ours]))
        for own, cells, n_mixed in zip(divisions, parts[::2], parts[1::2], strict=False):
            histograms[own.slots[own.smaller]][self.lanes], own.is_mixed[:] = cells, n_mixed > 0
            if len(own.slots) == 2:
                histograms[own.slots[1 - own.smaller]][self.lanes] -= cells


@kernel
def _divide_rows(whole_crew: Crew, parent: int, left: int, slot: int) -> int:
    """Partition our rows of a node, sum those of the smaller child into the slot, if any, and return that child."""
    crew = reference_to(whole_crew)
    growth, smaller, larger = crew.growth, 0, NONE
    if parent != NONE:
        smaller, larger = open_children(growth, parent, left)
    info, n_tasks = growth.nodes.info, tasks_for(growth, parent)
    info[smaller].slot, info[smaller].is_open = slot, False
    run(crew, SPLIT, parent, smaller, n_tasks)
    run(crew, SEARCH, smaller, NONE, n_tasks)  # of a node that is not open, this only completes the histogram
    for node in (smaller, larger):
        if node != NONE:
            info[node].is_open = not is_pure(growth, node)
    return smaller


@kernel
def _sum_wide(growth: Growth, node: int, cells: Ints) -> None:
    """A histogram for many classes or outputs, which a process on its own never stores.

    A cell is a packed count and weight, and then each output. Unlike the usual cells, these are not running sums.
    """
    table, entries, spans = growth.table, growth.entries, growth.nodes.spans[node]
    for column in growth.columns:
        codes, own = table.by_column[column], cells[table.first_cell[column] : table.first_cell[column + 1]]
        own[:] = 0
        for shard in range(len(spans)):
            for row in growth.rows[shard][spans[shard, 0] : spans[shard, 1]]:
                code = codes[row]
                own[code, 0] += entries[row, 0]
                if growth.rules.n_classes:
                    own[code, u(1 + entries[row, 1])] += entries[row, 0] & (1 << growth.rules.weight_bits) - 1
                else:
                    for lane in range(1, entries.shape[1]):
                        own[code, lane] += entries[row, lane]
