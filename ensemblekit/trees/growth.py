"""The leader's loop: which leaf to split next, and what the team must do for that."""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Ints
from ensemblekit.kernels import helper, inlined, kernel, u
from ensemblekit.kernels.grid import to_bits
from ensemblekit.kernels.intrinsics import call_address, reference_to
from ensemblekit.trees.cuts import child_values
from ensemblekit.trees.draws import FOR_COLUMN, uniform
from ensemblekit.trees.entries import choose_grids, is_pure
from ensemblekit.trees.finishing import number_nodes
from ensemblekit.trees.frontier import pop, push
from ensemblekit.trees.routing import OBLIQUE
from ensemblekit.trees.state import COUNT, NOISE, NONE, OUTPUTS, WEIGHT, Growth, Nodes
from ensemblekit.trees.summing import is_divided_by_rows
from ensemblekit.trees.tasks import (
    ENTER,
    MEASURE,
    RECORD,
    SEARCH,
    SEARCH_ON,
    SEARCH_ONLY,
    SPLIT,
    further_tries,
    own_row,
)
from ensemblekit.trees.team import Crew, assist, dismiss, run

MIN_SHARED_WORK = 1500  # rows times columns; below it, handing over costs more than it saves
MIN_SHARED_ROWS = 3000  # the same for a partition


class Ledger(NamedTuple):
    """The leader's own lists."""

    frontier: Ints
    free_slots: Ints  # a stack, with its size in front
    cancelled: Ints
    ask_peers: int = 0  # an address, if other processes hold some of the rows; see `sharing`


@kernel
def grow(whole_crew: Crew, whole_ledger: Ledger) -> int:
    """Thread 0 grows the tree and returns its number of splits; the others help."""
    crew, ledger = reference_to(whole_crew), reference_to(whole_ledger)
    if crew.thread:
        assist(crew)
        return 0
    growth = crew.growth
    rules, info, n_shards = growth.rules, growth.nodes.info, len(growth.rows)
    _open_root(crew, ledger)
    parent, smaller, larger, n_nodes, n_waiting = NONE, 0, NONE, 1, 0
    while True:
        may_grow = n_nodes + 1 < 2 * rules.max_leaves
        n_tasks = tasks_for(growth, parent)
        if ledger.ask_peers:
            call_address(ledger.ask_peers, (SPLIT, parent, n_waiting))
        else:
            _assign_histograms(growth, ledger, parent, smaller, larger, may_grow)
            is_quick = growth.nodes.totals[max(parent, 0), COUNT] < MIN_SHARED_ROWS
            run(crew, SPLIT, parent, smaller, 1 if is_quick and not is_divided_by_rows(growth, smaller) else n_tasks)
        n_open = 0
        for node in (smaller, larger):
            if node != NONE:
                info[node].is_open = may_grow and _is_divisible(growth, node) and _is_mixed(growth, ledger, node)
                n_open += info[node].is_open
                _draw_columns(growth, node, 0, rules.tries * info[node].is_open)
        if n_open:
            run(crew, SEARCH_ONLY if ledger.ask_peers else SEARCH, smaller, larger, n_tasks)
        for node in (smaller, larger):
            if node != NONE and info[node].is_open and _settle_split(crew, node, n_tasks):
                n_waiting = push(ledger.frontier, n_waiting, node, info, rules.best_first)
            elif node != NONE:
                _free_slot(ledger, info[node].slot)
        if not n_waiting or ledger.cancelled[0] or not may_grow:
            break
        parent, n_waiting = pop(ledger.frontier, n_waiting, info, rules.best_first)
        smaller, larger = open_children(growth, parent, n_nodes)
        n_nodes += 2
    n_splits = number_nodes(info, n_nodes, rules.leaf_penalty)
    run(crew, RECORD, n_nodes, NONE, n_shards)
    dismiss(crew.board)
    return n_splits


@helper
def _open_root(crew: Crew, ledger: Ledger) -> None:
    growth = crew.growth
    nodes, n_shards = growth.nodes, len(growth.rows)
    for kind in (MEASURE, ENTER):
        run(crew, kind, NONE, NONE, n_shards)
        for lane in range(nodes.totals.shape[1]):
            nodes.totals[0, lane] = 0.0
            for shard in range(n_shards):
                nodes.totals[0, lane] += nodes.totals[own_row(growth, shard, 0), lane]
        if ledger.ask_peers:
            call_address(ledger.ask_peers, (kind, NONE, 0))
        if kind == MEASURE:
            choose_grids(growth, nodes.totals[0])
            noise = nodes.totals[0, COUNT] / nodes.totals[0, WEIGHT] if nodes.totals[0, WEIGHT] else 0.0
            growth.scales[NOISE] = to_bits(noise, 24)  # these sums aren't exact, so their last bits follow the threads
    root = nodes.info[0]
    root.depth, root.child, root.slot, root.lower, root.upper = 0, NONE, NONE, -np.inf, np.inf
    root.constant = 0
    for rank in range(len(growth.columns)):
        growth.draws[0, rank] = growth.draws[1, rank] = growth.columns[rank]
    for word in range(nodes.interactions.shape[1]):
        nodes.interactions[0, word] = -1
    ledger.free_slots[0] = n_slots = len(growth.histograms)
    for slot in range(n_slots):
        ledger.free_slots[n_slots - slot] = slot


@inlined
def open_children(growth: Growth, parent: int, left: int) -> tuple[int, int]:
    """Describe the two children of a node's best split. Return the one with fewer rows, then the other."""
    nodes, rules, split, right = growth.nodes, growth.rules, growth.nodes.info[parent], left + 1
    totals, kept = nodes.totals, 0
    for lane in range(totals.shape[1]):
        was_kept = rules.n_classes <= 2 or lane < OUTPUTS or totals[parent, lane] > 0
        totals[left, lane] = nodes.left_totals[parent, u(kept)] if was_kept else 0.0
        totals[right, lane] = totals[parent, lane] - totals[left, lane]
        kept += was_kept
    split.child = left
    for node in (left, right):
        child = nodes.info[node]
        child.depth, child.child, child.slot = split.depth + 1, NONE, NONE
        child.lower, child.upper, child.constant = split.lower, split.upper, split.constant
        for word in range(nodes.interactions.shape[1]):
            nodes.interactions[node, word] = nodes.interactions[parent, word] & rules.interactions[split.column, word]
    if len(rules.monotone) and rules.monotone[split.column]:
        values = child_values(totals[left], totals[parent], OUTPUTS + rules.n_outputs - 1, split.lower, split.upper)
        low, high = (left, right) if rules.monotone[split.column] > 0 else (right, left)
        nodes.info[low].upper = nodes.info[high].lower = (values[0] + values[1]) / 2
    return (left, right) if totals[left, COUNT] <= totals[right, COUNT] else (right, left)


@inlined
def tasks_for(growth: Growth, parent: int) -> int:
    return len(growth.rows) if growth.nodes.totals[max(parent, 0), COUNT] * growth.rules.tries > MIN_SHARED_WORK else 1


@inlined
def _is_mixed(growth: Growth, ledger: Ledger, node: int) -> bool:
    return bool(growth.nodes.info[node].is_open) if ledger.ask_peers else not is_pure(growth, node)


@inlined
def _is_divisible(growth: Growth, node: int) -> bool:
    rules = growth.rules
    return bool(
        growth.nodes.info[node].depth < rules.max_depth and growth.nodes.totals[node, COUNT] >= rules.min_rows_split
    )


@inlined
def _assign_histograms(growth: Growth, ledger: Ledger, parent: int, smaller: int, larger: int, may_grow: bool) -> None:
    """Where that pays, give the smaller child a free slot and the larger one its parent's."""
    info, free_slots, largest = growth.nodes.info, ledger.free_slots, max(larger, 0)
    pays = (
        may_grow
        and _is_divisible(growth, largest)
        and growth.nodes.totals[largest, COUNT] >= growth.rules.min_rows_stored
    )
    if pays and free_slots[0] and (parent == NONE or info[parent].slot != NONE):
        info[smaller].slot = free_slots[free_slots[0]]
        free_slots[0] -= 1
        if parent != NONE:
            info[larger].slot = info[parent].slot
    elif parent != NONE:
        _free_slot(ledger, info[parent].slot)


@inlined
def _free_slot(ledger: Ledger, slot: int) -> None:
    if slot != NONE:
        ledger.free_slots[0] += 1
        ledger.free_slots[ledger.free_slots[0]] = slot


@inlined
def _draw_columns(growth: Growth, node: int, first_rank: int, stop_rank: int) -> None:
    """Some steps of a Fisher-Yates shuffle."""
    draws = growth.draws[node & 1]
    for rank in range(first_rank, stop_rank if growth.rules.shuffle else 0):
        pick = rank + int(uniform(growth.targets.seed, node, rank, FOR_COLUMN) * (len(growth.columns) - rank))
        draws[u(rank)], draws[u(pick)] = draws[u(pick)], draws[u(rank)]


@inlined
def _settle_split(crew: Crew, node: int, n_tasks: int) -> bool:
    """Take the best of the tasks' splits, or look further if they have none. Tell whether it is worth making."""
    growth = crew.growth
    info, rules = growth.nodes.info, growth.rules
    if n_tasks > 1:
        best = own_row(growth, 0, node)
        for task in range(1, n_tasks):
            other = own_row(growth, task, node)
            is_tied = info[other].gain == info[best].gain
            if info[other].gain > info[best].gain or (is_tied and info[other].rank < info[best].rank):
                best = other
        _copy_split(growth.nodes, best, node)
    n_tried = rules.tries
    while info[node].gain == -np.inf and n_tried < rules.most_tries:
        _draw_columns(growth, node, n_tried, further_tries(growth, n_tried))
        run(crew, SEARCH_ON, node, n_tried, 1)
        n_tried = further_tries(growth, n_tried)
    # A split without gain is still made: on data like XOR, the next one has it. Logarithms may round it below 0.
    return bool(
        info[node].gain >= rules.min_gain - (1e-12 * growth.nodes.totals[node, WEIGHT] if rules.n_classes else 0)
    )


@inlined
def _copy_split(nodes: Nodes, source: int, node: int) -> None:
    found, split = nodes.info[source], nodes.info[node]
    split.gain, split.column, split.rule = found.gain, found.column, found.rule
    for lane in range(nodes.left_totals.shape[1]):
        nodes.left_totals[node, lane] = nodes.left_totals[source, lane]
    for byte in range(nodes.level_sets.shape[1]):
        nodes.level_sets[node, byte] = nodes.level_sets[source, byte]
    for term in range(nodes.planes.shape[1] if found.column == OBLIQUE else 0):
        nodes.planes[node, term] = nodes.planes[source, term]
