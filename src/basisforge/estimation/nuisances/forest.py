"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), on inputs that are bytes.

Each node takes the best of at least 32 random cuts, and a large node then moves that cut to its
best place. The cuts are tried side by side with vector instructions, for speed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import inlined, kernel, unsigned

_LANES = 32  # cuts that are tried at once
_LEAST_UNITS = 8  # with fewer, the rows are shared out
_SHARPENED = 100  # rows, from which a node can tell where its input is best cut
_MOST_OUTPUTS = 4  # more targets are mixed at random into so many (Joly, Geurts and Wehenkel, 2014)
# The fields of a node. Its second child follows its first, and a leaf has 0 for a child.
_INPUT, _CUT, _CHILD, _START, _STOP = range(5)


class Forest(NamedTuple):
    nodes: Array  # (nodes, fields), with each parent before its children
    roots: Array
    in_bag: Array  # (rows, trees): whether the tree grew on the row

    def leaves(self, inputs: Array) -> Array:
        """Return the node at which each row ends in each tree."""
        leaves = np.empty((len(self.roots), len(inputs)), np.int32)
        _descend(self.nodes, self.roots, np.ascontiguousarray(inputs), leaves)
        return np.ascontiguousarray(leaves.T)

    def pruned(self, least: int) -> Array:
        """Return, for each node, its first ancestor that held at most `least` rows, or itself."""
        _prune(self.nodes, least, ancestors := np.arange(len(self.nodes), dtype=np.int32))
        return ancestors


def grow_forest(
    inputs: Array,
    targets: Callable[[], Array],
    units: Array | None,
    trees: int,
    leaf: int,
    rng: np.random.Generator,
) -> Forest:
    """Grow each tree on the (rows, outputs) `targets()`, until no cut leaves `leaf` rows a side.

    With `units`, a tree grows on a random half of them, and two trees share them out.
    """
    rows, width = inputs.shape
    lanes = np.resize(np.arange(width), -(-width // _LANES) * _LANES)
    blocks = np.ascontiguousarray(inputs[:, lanes].reshape(rows, -1, _LANES).transpose(1, 0, 2))
    in_bag, grown, roots = (
        _halves(units, trees, rng) if units is not None else np.ones((rows, trees), bool),
        [],
        [0],
    )
    sums, bounds = np.empty((3, _LANES), np.float32), np.empty((3, _LANES), np.uint8)
    for tree in range(trees):
        order = np.flatnonzero(in_bag[:, tree]).astype(np.uint32)
        nodes = np.zeros((2 * (len(order) // leaf) + 1, 5), np.int32)
        own = np.ascontiguousarray(targets(), np.float32)
        bins = np.empty((1 + own.shape[1], 256))
        count = _grow(blocks, own, order, leaf, int(rng.integers(2**62)), nodes, sums, bounds, bins)
        nodes = nodes[:count]
        nodes[:, _INPUT] = lanes[nodes[:, _INPUT]]
        nodes[:, _CHILD] += roots[-1] * (nodes[:, _CHILD] > 0)
        grown.append(nodes)
        roots.append(roots[-1] + count)
    return Forest(np.vstack(grown), np.array(roots[:-1]), in_bag)


def _halves(units: Array, trees: int, rng: np.random.Generator) -> Array:
    units = np.unique_inverse(units)[1]
    units = units if units.max() >= _LEAST_UNITS else np.arange(len(units))
    halves = (rng.random((units.max() + 1, trees // 2)) < 0.5)[units]
    return np.hstack([halves, ~halves])


def few_outputs(targets: Array, rng: np.random.Generator, most: int = _MOST_OUTPUTS) -> Array:
    """Return the targets, or random mixtures of them with the same variance in all."""
    if targets.shape[1] <= most:
        return targets
    return targets @ rng.normal(0, most**-0.5, (targets.shape[1], most)).astype(np.float32)


@kernel
def _grow(
    blocks: Array,
    targets: Array,
    order: Array,
    leaf: int,
    luck: int,
    nodes: Array,
    sums: Array,
    bounds: Array,
    bins: Array,
) -> int:
    """Split each node in turn, keeping its rows together in `order`. Return the node count."""
    nodes[0, _STOP], count, node = len(order), 1, -1
    while (node := node + 1) < count:
        start, stop = nodes[node, _START], nodes[node, _STOP]
        if stop - start < 2 * leaf:
            continue
        rows, best = order[start:stop], 0.0
        for block in range(len(blocks)):
            luck = _draw_cuts(blocks[block], rows, luck, bounds)
            gain, lane = _best_cut(blocks[block], targets, rows, bounds[2], leaf, sums)
            if gain > best:
                best = gain
                nodes[node, _INPUT], nodes[node, _CUT] = block * _LANES + lane, bounds[2, lane]
        if best > 0:
            block, lane = divmod(nodes[node, _INPUT], _LANES)
            if len(rows) >= _SHARPENED:
                nodes[node, _CUT] = _exact_cut(blocks[block, :, lane], targets, rows, leaf, bins)
            middle = 0
            for i in range(len(rows)):
                row = rows[i]
                rows[i], rows[middle] = rows[middle], row
                middle += blocks[block, row, lane] <= nodes[node, _CUT]
            nodes[node, _CHILD] = count
            nodes[count, _START], nodes[count, _STOP] = start, start + middle
            nodes[count + 1, _START], nodes[count + 1, _STOP] = start + middle, stop
            count += 2
    return count


@inlined
def _draw_cuts(inputs: Array, rows: Array, luck: int, bounds: Array) -> int:
    """Fill `bounds` with each input's least and greatest value, and a uniform cut between them."""
    for lane in range(inputs.shape[1]):
        bounds[0, lane], bounds[1, lane] = 255, 0
    for row in rows:
        for lane in range(inputs.shape[1]):
            bounds[0, lane] = min(bounds[0, lane], inputs[row, lane])
            bounds[1, lane] = max(bounds[1, lane], inputs[row, lane])
    for lane in range(inputs.shape[1]):
        luck = luck * 6364136223846793005 + 1442695040888963407  # Knuth's generator
        span = np.int64(bounds[1, lane]) - np.int64(bounds[0, lane])
        bounds[2, lane] = bounds[0, lane] + (((luck >> 40) & 0xFFFF) * span >> 16)
    return luck


@inlined
def _best_cut(
    inputs: Array, targets: Array, rows: Array, cuts: Array, leaf: int, sums: Array
) -> tuple[float, int]:
    """Return the largest fall in the sum of squares, and the lane that gives it."""
    counts, gains, below, size = sums[0], sums[1], sums[2], np.float32(len(rows))
    for lane in range(inputs.shape[1]):
        counts[lane] = gains[lane] = 0
    for row in rows:
        for lane in range(inputs.shape[1]):
            counts[lane] += np.float32(inputs[row, lane] <= cuts[lane])
    for output in range(targets.shape[1]):
        total, first = np.float32(0), targets[rows[0], output]
        for lane in range(inputs.shape[1]):
            below[lane] = 0
        for row in rows:
            target = targets[row, output] - first
            total += target
            for lane in range(inputs.shape[1]):
                below[lane] += target if inputs[row, lane] <= cuts[lane] else np.float32(0)
        for lane in range(inputs.shape[1]):
            gains[lane] += (below[lane] - total / size * counts[lane]) ** 2
    best, chosen = 0.0, 0
    for lane in range(inputs.shape[1]):
        gains[lane] /= counts[lane] * (size - counts[lane])
    for lane in range(inputs.shape[1]):
        if gains[lane] > best and leaf <= counts[lane] <= size - leaf:
            best, chosen = gains[lane], lane
    return best, chosen


@inlined
def _exact_cut(values: Array, targets: Array, rows: Array, leaf: int, bins: Array) -> int:
    """Return the best of all cuts of one input, so that a sharp edge stays sharp."""
    outputs = targets.shape[1]
    for output in range(1 + outputs):
        for value in range(256):
            bins[output, value] = 0
    for row in rows:
        bins[0, values[row]] += 1
        for output in range(outputs):
            bins[1 + output, values[row]] += targets[row, output]
    for value in range(1, 256):
        for output in range(1 + outputs):
            bins[output, value] += bins[output, value - 1]
    best, first, last = -1.0, 0, 0
    for cut in range(255):
        count, gain = bins[0, cut], 0.0
        if leaf <= count <= len(rows) - leaf:
            for output in range(1, 1 + outputs):
                gain += (bins[output, cut] - bins[output, 255] * count / len(rows)) ** 2
            gain /= count * (len(rows) - count)
            if gain > best:
                best, first = gain, cut
            if count == bins[0, first]:
                last = cut
    return (first + last) // 2


@kernel
def _descend(nodes: Array, roots: Array, inputs: Array, leaves: Array) -> None:
    """A block of rows goes down a level at a time, so that no row waits for another's branch."""
    for tree in range(len(roots)):
        for start in range(0, len(inputs), _LANES):
            block, moved = leaves[tree, start : start + _LANES], True
            for row in range(len(block)):
                block[row] = roots[tree]
            while moved:
                moved = False
                for row in range(len(block)):
                    node = unsigned(block[row])
                    value = inputs[unsigned(start + row), unsigned(nodes[node, _INPUT])]
                    child = nodes[node, _CHILD]
                    block[row] = child + (value > nodes[node, _CUT]) if child else block[row]
                    moved |= child > 0


@kernel
def _prune(nodes: Array, least: int, ancestors: Array) -> None:
    for node in range(len(nodes)):
        child = nodes[node, _CHILD]
        if child and nodes[node, _STOP] - nodes[node, _START] <= least:
            ancestors[child] = ancestors[child + 1] = ancestors[node]
