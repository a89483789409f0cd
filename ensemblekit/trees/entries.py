"""The first passes of a tree: put each row's weight and response on the grid, and list the rows in the bag."""

from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import GRID_BITS, STEP, as_steps, rounder_for
from ensemblekit.trees.cells import PAIR, Grid, response_in, weight_in, weight_steps, with_count
from ensemblekit.trees.state import COUNT, OUTPUTS, RESPONSE_GRID, WEIGHT, WEIGHT_GRID, Growth

MOST_WEIGHT_NOISE = 2.0**-10  # as a share of a node's mean weight


def _absolute_sum(values: Floats, counts: Ints) -> float:
    total = 0.0
    for row in range(len(values)):
        total += abs(values[row]) * (counts[row] if len(counts) else 1)
    return total


def _sum_of_squares(values: Floats, copies: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        total += values[row] ** 2 / copies[row] if len(copies) else values[row] ** 2
    return total


sum_of_squares = helper(_sum_of_squares, fastmath={"reassoc"})
absolute_sum = helper(_absolute_sum, fastmath={"reassoc"})


@inlined
def measure(growth: Growth, shard: int, magnitudes: Floats) -> None:
    """The absolute sums of a share of the weights and of the responses, from which the grids follow.

    The lane of the count takes the responses' squares.
    """
    targets = growth.targets
    magnitudes[COUNT] = magnitudes[WEIGHT] = magnitudes[OUTPUTS] = 0.0
    for stripe in range(shard, len(growth.stripes) - 1, len(growth.rows)):
        own = slice(growth.stripes[stripe], growth.stripes[stripe + 1])
        magnitudes[WEIGHT] += absolute_sum(targets.weight[own], targets.counts[own])
        for output in range(len(targets.response)):
            magnitudes[OUTPUTS] += absolute_sum(targets.response[output][own], targets.counts[own])
            if growth.rules.level_penalty:
                magnitudes[COUNT] += sum_of_squares(targets.response[output][own], targets.copies[own])


@inlined
def choose_grids(growth: Growth, magnitudes: Floats) -> None:
    """Rounding may add a step to each row's weight, and their total must still fit below the count."""
    bits = growth.rules.weight_bits
    room = 1 + 4 / (1 << bits) * (1 << 63 - bits)
    growth.scales[WEIGHT_GRID] = growth.scales[RESPONSE_GRID] = rounder_for(magnitudes[WEIGHT] * room, bits)
    if not growth.rules.n_classes:
        growth.scales[RESPONSE_GRID] = rounder_for(magnitudes[OUTPUTS], GRID_BITS)


@inlined
def grid_of(growth: Growth) -> Grid:
    return Grid(growth.scales[WEIGHT_GRID], growth.scales[RESPONSE_GRID], growth.rules.weight_bits)


@helper
def enter_rows(growth: Growth, shard: int, total: Floats) -> None:
    """Fill in the shard's entries and the root's rows, and sum their cells in `total`."""
    targets, grid, rows, n_rows = growth.targets, grid_of(growth), growth.rows[shard], 0
    for lane in range(len(total)):
        total[lane] = 0.0
    for stripe in range(shard, len(growth.stripes) - 1, len(growth.rows)):
        start, stop = growth.stripes[stripe], growth.stripes[stripe + 1]
        counts = targets.counts[start:stop]
        if len(targets.response) == 1:
            weight, response = targets.weight[start:stop], targets.response[0][start:stop]
            _enter_one_output(weight, response, counts, grid, growth.entries[start:stop], total)
        else:
            _enter_many(growth, start, stop, grid, total)
        if len(counts):
            for k in range(stop - start):
                rows[u(n_rows)] = start + k
                n_rows += counts[k] > 0
        else:
            for k in range(stop - start):
                rows[u(n_rows + k)] = start + k
            n_rows += stop - start
    total[COUNT] = n_rows
    if len(targets.response) == 1 or growth.rules.n_classes == 2:
        total[OUTPUTS + 1] = total[WEIGHT] - total[OUTPUTS]
    growth.nodes.spans[0, shard, 0], growth.nodes.spans[0, shard, 1] = 0, n_rows


@helper
def _enter_one_output(weight: Floats, response: Floats, counts: Ints, grid: Grid, entries: Ints, total: Floats) -> None:
    """Boosting's case, in a loop that vectorises."""
    flat, all_weight, all_response = entries.flat, 0, 0
    for row in range(len(weight)):
        count = counts[row] if len(counts) else 1
        own_weight = weight_steps(weight[row] * count, grid)
        flat[row * PAIR] = with_count(1, own_weight, grid)
        flat[row * PAIR + 1] = own_response = as_steps(response[row] * count, grid.response_rounder)
        all_weight, all_response = all_weight + own_weight, all_response + own_response
    total[WEIGHT] += weight_in(all_weight, grid)
    total[OUTPUTS] += response_in(all_response, grid)


@inlined
def _enter_many(growth: Growth, start: int, stop: int, grid: Grid, total: Floats) -> None:
    """Classes, or several outputs. Of two classes, the first is a response like any other, and the second the rest."""
    targets, entries, n_classes = growth.targets, growth.entries, growth.rules.n_classes
    all_weight = all_first = 0
    for row in range(u(start), u(stop)):
        count = targets.counts[row] if len(targets.counts) else 1
        own_weight = weight_steps(targets.weight[row] * count, grid)
        entries[row, 0] = with_count(1, own_weight, grid)
        all_weight += own_weight
        if n_classes == 2:
            entries[row, 1] = first = own_weight * (targets.labels[row] == 0)
            all_first += first
        elif n_classes:
            entries[row, 1] = label = targets.labels[row]
            total[u(OUTPUTS + label)] += weight_in(own_weight, grid)
        for output in range(len(targets.response)):
            entries[row, 1 + output] = steps = as_steps(targets.response[output, row] * count, grid.response_rounder)
            total[OUTPUTS + output] += response_in(steps, grid)
    total[WEIGHT] += weight_in(all_weight, grid)
    total[OUTPUTS] += response_in(all_first, grid)


@inlined
def is_pure(growth: Growth, node: int) -> bool:
    """Whether all the node's rows have the same response, as far as the grid can tell."""
    total, entries, spans, grid = growth.nodes.totals[node], growth.entries, growth.nodes.spans, grid_of(growth)
    if growth.rules.n_classes:
        heaviest = 0.0
        for label in range(growth.rules.n_classes):
            heaviest = max(heaviest, total[u(OUTPUTS + label)])
        return bool(heaviest == total[WEIGHT])
    # Rows of only a step or two of weight would all pass for equal, whatever their responses.
    weight_step = min(grid.weight_rounder * STEP, MOST_WEIGHT_NOISE * total[WEIGHT] / total[COUNT])
    response_step = grid.response_rounder * STEP
    for shard in range(len(growth.rows)):
        for k in range(spans[node, shard, 0], spans[node, shard, 1]):
            row = u(growth.rows[shard, u(k)])
            weight = weight_in(entries[row, 0], grid)
            for output in range(growth.rules.n_outputs):
                response, summed = response_in(entries[row, u(1 + output)], grid), total[u(OUTPUTS + output)]
                noise = response_step * (total[WEIGHT] + total[COUNT] * weight)
                noise += weight_step * (abs(summed) + total[COUNT] * abs(response))
                if abs(response * total[WEIGHT] - summed * weight) > noise:
                    return False
    return True
