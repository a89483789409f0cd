"""The first passes of a tree: put each row's weight and response on the grid, and list the rows in the bag."""

from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import STEP, on_grid
from ensemblekit.kernels.intrinsics import quad, store_quad
from ensemblekit.trees.state import COUNT, OUTPUTS, RESPONSE_GRID, WEIGHT, WEIGHT_GRID, Growth


def _absolute_sum(values: Floats, counts: Ints, start: int, stop: int) -> float:
    total = 0.0
    if len(counts):
        for row in range(start, stop):
            total += abs(values[u(row)]) * counts[u(row)]
    else:
        for row in range(start, stop):
            total += abs(values[u(row)])
    return total


def _sum_of_squares(values: Floats, copies: Floats, start: int, stop: int) -> float:
    total = 0.0
    for row in range(start, stop):
        total += values[u(row)] ** 2 / copies[u(row)] if len(copies) else values[u(row)] ** 2
    return total


sum_of_squares = helper(_sum_of_squares, fastmath={"reassoc"})
absolute_sum = helper(_absolute_sum, fastmath={"reassoc"})


@inlined
def measure(growth: Growth, shard: int, magnitudes: Floats) -> None:
    """The absolute sums of a share of the weights and of the responses, from which the grids follow.

    The lane of the count takes the responses' squares.
    """
    weight, response, counts = growth.targets.weight, growth.targets.response, growth.targets.counts
    magnitudes[COUNT] = magnitudes[WEIGHT] = magnitudes[OUTPUTS] = 0.0
    for stripe in range(shard, len(growth.stripes) - 1, len(growth.rows)):
        start, stop = growth.stripes[stripe], growth.stripes[stripe + 1]
        magnitudes[WEIGHT] += absolute_sum(weight, counts, start, stop)
        for output in range(len(response)):
            magnitudes[OUTPUTS] += absolute_sum(response[output], counts, start, stop)
            if growth.rules.level_penalty:
                magnitudes[COUNT] += sum_of_squares(response[output], growth.targets.copies, start, stop)


@helper
def enter_rows(growth: Growth, shard: int, total: Floats) -> None:
    """Fill in the shard's entries and the root's rows, and sum their cells in `total`."""
    targets = growth.targets
    weight, response, labels, counts = targets.weight, targets.response, targets.labels, targets.counts
    entries, rows, n_classes = growth.entries, growth.rows[shard], growth.rules.n_classes
    weight_rounder, response_rounder = growth.scales[WEIGHT_GRID], growth.scales[RESPONSE_GRID]
    n_rows, total_weight, total_first = 0, 0.0, 0.0
    for lane in range(len(total)):
        total[lane] = 0.0
    for stripe in range(shard, len(growth.stripes) - 1, len(growth.rows)):
        start, stop = growth.stripes[stripe], growth.stripes[stripe + 1]
        if len(response) == 1 and not len(counts):  # boosting on all rows goes two at a time
            n_paired = (stop - start) & -2
            _enter_pairs(growth, start, rows[n_rows : n_rows + n_paired], total)
            total_weight, total_first = total_weight + total[0] + total[2], total_first + total[1] + total[3]
            start, n_rows = start + n_paired, n_rows + n_paired
        for row in range(start, stop):
            count = counts[u(row)] if len(counts) else 1
            rows[u(n_rows)] = row
            n_rows += count > 0
            entries[u(row), 0] = own_weight = on_grid(weight[u(row)] * count, weight_rounder)
            total_weight += own_weight
            if n_classes > 2:
                entries[u(row), 1] = labels[u(row)]
                total[u(OUTPUTS + labels[u(row)])] += own_weight
                continue
            if n_classes:  # of two classes, the first is a response like any other, and the second is the rest
                entries[u(row), 1] = first = own_weight * (labels[u(row)] == 0)
            else:
                entries[u(row), 1] = first = on_grid(response[0, u(row)] * count, response_rounder)
            total_first += first
            for output in range(1, len(response)):
                entries[u(row), u(1 + output)] = on_grid(response[u(output), u(row)] * count, response_rounder)
                total[u(OUTPUTS + output)] += entries[u(row), u(1 + output)]
    total[COUNT], total[WEIGHT] = n_rows, total_weight
    if n_classes <= 2:
        total[OUTPUTS] = total_first
    if len(response) <= 1 and n_classes <= 2:
        total[OUTPUTS + 1] = total_weight - total_first
    growth.nodes.spans[0, shard, 0], growth.nodes.spans[0, shard, 1] = 0, n_rows


@inlined
def _enter_pairs(growth: Growth, start: int, rows: Ints, sums: Floats) -> None:
    """`sums` gets the weight and response of the even rows, then of the odd ones."""
    weight, response, scales = growth.targets.weight, growth.targets.response[0], growth.scales
    rounders = quad(scales[WEIGHT_GRID], scales[RESPONSE_GRID], scales[WEIGHT_GRID], scales[RESPONSE_GRID])
    total = quad(0.0, 0.0, 0.0, 0.0)
    for row in range(start, start + len(rows), 2):
        pair = on_grid(quad(weight[u(row)], response[u(row)], weight[u(row + 1)], response[u(row + 1)]), rounders)
        store_quad(growth.entries, 2 * row, pair)
        total = total + pair
    store_quad(sums, 0, total)
    for k in range(len(rows)):
        rows[k] = start + k


@inlined
def store_cell(cells: Floats, at: int, weight: float, response: float) -> None:
    """One row's cell, for a single output or for two classes."""
    store_quad(cells, at, quad(1.0, weight, response, weight - response))


@inlined
def is_pure(growth: Growth, node: int) -> bool:
    """Whether all the node's rows have the same response, as far as the grid can tell."""
    total, entries, spans = growth.nodes.totals[node], growth.entries, growth.nodes.spans
    if growth.rules.n_classes:
        heaviest = 0.0
        for label in range(growth.rules.n_classes):
            heaviest = max(heaviest, total[u(OUTPUTS + label)])
        return bool(heaviest == total[WEIGHT])
    weight_step, response_step = growth.scales[WEIGHT_GRID] * STEP, growth.scales[RESPONSE_GRID] * STEP
    rows = growth.rows
    for shard in range(len(rows)):
        for k in range(spans[node, shard, 0], spans[node, shard, 1]):
            row = u(rows[shard, u(k)])
            for output in range(growth.rules.n_outputs):
                weight, response, summed = entries[row, 0], entries[row, u(1 + output)], total[u(OUTPUTS + output)]
                noise = response_step * (total[WEIGHT] + total[COUNT] * weight)
                noise += weight_step * (abs(summed) + total[COUNT] * abs(response))
                if abs(response * total[WEIGHT] - summed * weight) > noise:
                    return False
    return True
