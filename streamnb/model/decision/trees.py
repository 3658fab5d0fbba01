"""Randomised decision trees over the rows of a sample, which can be grown, added to and pruned.

Every node counts the rows below it by class. A leaf also lists its rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Bools, Hashes, Ints, Singles
from streamnb.compiled.intrinsics import count_bits
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.decision.linear import Rows
from streamnb.model.decision.sample import below, uniform

NODE = np.dtype(
    [
        ("column", np.int32),  # NONE in a leaf
        ("threshold", np.float32),
        ("link", np.int32),  # the first of two children; in a leaf, its first row or NONE
        ("size", np.int32),
    ]
)
DEEPEST = 40  # a deeper tree only peels off single rows, at a quadratic cost
_TRIES = 12  # cuts for a node: fewer miss interactions, and more make the trees alike
# Rows, which rank a dozen cuts well enough, and bound the cost of a large node.
_JUDGED_ON = 2 * 64  # each has a bit in the two words of a mask
_LOOKS = 16  # rows, for one whose value differs; else the column is as good as constant


@by_reference
class Trees(NamedTuple):
    nodes: NDArray[Any]
    """(trees, room) Node 0 is the root."""
    counts: NDArray[np.uint16]
    """(trees, room, width)"""
    used: Ints
    """(trees,) How many nodes each has."""
    next_rows: Rows
    """(trees, capacity) The row after each in its leaf's list, or NONE."""
    values: Singles
    """(columns, capacity) A number or NaN, or a category's code."""
    labels: Rows
    """(capacity,) NONE for a row that has been removed, which may still be in lists."""
    is_category: Bools
    random: Hashes


@by_reference
class Scratch(NamedTuple):
    """Room to work in."""

    values: Singles
    """(columns,) One row's."""
    paths: Rows
    """(trees, DEEPEST + 2) The nodes down to that row's leaf."""
    depths: Rows
    """(trees,) The leaves'."""
    going: Rows
    """(trees,)"""
    rows: Rows
    """(capacity,)"""
    stack: Ints
    """(DEEPEST + 2, 4)"""
    judged: Rows
    """(_JUDGED_ON,) The rows by which a node's cuts are judged."""
    members: Ints
    """(_JUDGED_ON, 2) For each class among those, a bit for each row."""
    places: Rows
    """(width,) Each class's row of `members`, or NONE."""

    @staticmethod
    def of(trees: Trees) -> "Scratch":
        n, _, width = trees.counts.shape
        return Scratch(
            values=np.empty(len(trees.values), np.float32),
            paths=np.empty((n, DEEPEST + 2), np.int32),
            depths=np.empty(n, np.int32),
            going=np.empty(n, np.int32),
            rows=np.empty(len(trees.labels), np.int32),
            stack=np.empty((DEEPEST + 2, 4), np.int64),
            judged=np.empty(_JUDGED_ON, np.int32),
            members=np.empty((_JUDGED_ON, 2), np.int64),
            places=np.full(width, NONE, np.int32),
        )


@inlined
def _goes_right(value: np.float32, threshold: np.float32, is_category: bool) -> int:
    """A missing number does. A category goes left only if it is the threshold."""
    return int((not value <= threshold) | (is_category & (value != threshold)))


@helper
def descend(trees: Trees, scratch: Scratch) -> None:
    """Find the paths of the scratch's values.

    All the trees go down a level at a time, with no branch, so the CPU waits for them together.
    """
    paths, going, count, depth = scratch.paths, scratch.going, len(trees.used), 0
    for t in range(count):
        paths[t, 0], going[t] = 0, t
    while count:
        left = 0
        for t in going[:count]:
            node = trees.nodes[t, paths[t, depth]]
            column = max(node["column"], 0)
            side = _goes_right(scratch.values[column], node["threshold"], trees.is_category[column])
            paths[t, depth + 1], scratch.depths[t] = node["link"] + side, depth
            going[left] = t
            left += node["column"] != NONE
        count, depth = left, depth + 1


@inlined
def _random_cut(trees: Trees, rows: Rows, column: int) -> np.float32:
    """Between two of the rows' values, so that scale and outliers do not matter; or NaN."""
    values, first = trees.values[column], below(trees.random, len(rows))
    one, second = values[rows[first]], below(trees.random, len(rows))
    for _ in range(min(len(rows), _LOOKS)):
        other = values[rows[second]]
        if other != one and (one == one or other == other):
            if trees.is_category[column] or other != other:
                return np.float32(one)
            if one != one:
                return np.float32(other)
            low, high = min(one, other), max(one, other)
            cut = np.float32(low + (0.25 + 0.5 * uniform(trees.random)) * (np.float64(high) - low))
            return cut if low <= cut < high else np.float32(low)
        second = second + 1 if second + 1 < len(rows) else 0
    return np.float32(np.nan)


@inlined
def _sample(trees: Trees, rows: Rows, scratch: Scratch) -> tuple[Rows, Ints]:
    """Evenly spaced rows, and the members of each class that they have."""
    stride, n, classes = (len(rows) - 1) // _JUDGED_ON + 1, 0, 0
    members, places = scratch.members, scratch.places
    for k in range(0, len(rows), stride):
        label = trees.labels[rows[k]]
        if places[label] == NONE:
            places[label], members[classes, 0], members[classes, 1] = classes, 0, 0
            classes += 1
        members[places[label], n >> 6] |= 1 << (n & 63)
        scratch.judged[n] = rows[k]
        n += 1
    places[:] = NONE
    return scratch.judged[:n], members[:classes]


@inlined
def _sides(trees: Trees, rows: Rows, column: int, threshold: np.float32) -> int:
    """For up to 64 rows, a bit that is set if it goes right."""
    values, is_category, bits = trees.values[column], trees.is_category[column], 0
    for k in range(len(rows)):
        bits |= _goes_right(values[rows[k]], threshold, is_category) << k
    return bits


@inlined
def _purity(members: Ints, n: int, low: int, high: int) -> float:
    """By Gini, of a cut with these sides. It is n if each side has one class."""
    on_left = on_right = 0
    for c in range(len(members)):
        right = count_bits(members[c, 0] & low) + count_bits(members[c, 1] & high)
        left = count_bits(members[c, 0]) + count_bits(members[c, 1]) - right
        on_left, on_right = on_left + left * left, on_right + right * right
    m = count_bits(low) + count_bits(high)
    return float(on_right / max(m, 1) + on_left / max(n - m, 1))


@helper
def _best_cut(trees: Trees, rows: Rows, scratch: Scratch) -> tuple[int, np.float32]:
    """The best of a few random ones, on a sample of the rows. Its column may be NONE."""
    judged, members = _sample(trees, rows, scratch)
    n, first, rest = len(judged), judged[:64], judged[64:]
    best = _purity(members, n, 0, 0) * (n == len(rows)) + 1e-6
    cut, tried = (NONE, np.float32(0)), 0
    for _ in range(3 * _TRIES):
        column = below(trees.random, len(trees.values))
        threshold = _random_cut(trees, rows, column)
        if threshold != threshold:
            continue
        low, high = _sides(trees, first, column, threshold), _sides(trees, rest, column, threshold)
        purity = _purity(members, n, low, high)
        if purity > best:
            best, cut = purity, (column, threshold)
        tried += 1
        if tried == _TRIES or best >= n:
            break
    return cut


@inlined
def _partition(trees: Trees, rows: Rows, column: int, threshold: np.float32) -> int:
    """Moves the rows that go left to the front, and returns how many they are."""
    values, is_category, middle = trees.values[column], trees.is_category[column], 0
    for k in range(len(rows)):  # with no branch, since the CPU cannot guess the sides
        row = rows[k]
        rows[k], rows[middle] = rows[middle], row
        middle += 1 - _goes_right(values[row], threshold, is_category)
    return middle


@in_place
def grow(
    trees: Trees, t: int, root: int, depth: int, rows: Rows, most: int, scratch: Scratch
) -> None:
    """Make a node the root of these rows, and split to pure leaves or `most` new nodes."""
    stack = scratch.stack
    limit, height = trees.used[t] + most, 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, depth, 0, len(rows)
    while height:
        height -= 1
        at, depth = stack[height, 0], stack[height, 1]
        start, stop = stack[height, 2], stack[height, 3]
        node, counts, own = trees.nodes[t, at], trees.counts[t, at], rows[start:stop]
        counts[:] = 0
        for row in own:
            counts[trees.labels[row]] += 1
        node["column"], node["threshold"], node["link"], node["size"] = NONE, 0, NONE, len(own)
        mixed = len(own) > 1 and counts[trees.labels[own[0]]] < len(own)
        if mixed and depth < DEEPEST and trees.used[t] + 2 <= limit:
            node["column"], node["threshold"] = _best_cut(trees, own, scratch)
        if node["column"] == NONE:
            for row in own:
                trees.next_rows[t, row], node["link"] = node["link"], row
            continue
        middle = start + _partition(trees, own, node["column"], node["threshold"])
        node["link"] = trees.used[t]
        trees.used[t] += 2
        for side in range(2):
            stack[height, 0], stack[height, 1] = node["link"] + side, depth + 1
            stack[height, 2], stack[height, 3] = (middle, stop) if side else (start, middle)
            height += 1


@helper
def remove(trees: Trees, row: int, scratch: Scratch) -> None:
    """A cut that then has nothing on one side goes too."""
    label = trees.labels[row]
    for column in range(len(trees.values)):
        scratch.values[column], trees.values[column, row] = trees.values[column, row], 0
    trees.labels[row] = NONE
    descend(trees, scratch)
    for t in range(len(trees.used)):
        nodes, counts, path = trees.nodes[t], trees.counts[t], scratch.paths[t]
        for level in range(scratch.depths[t] + 1):
            at, child = path[level], path[level + 1]
            nodes[at]["size"] -= 1
            counts[at, label] -= 1
            if level < scratch.depths[t] and nodes[child]["size"] == 1:
                first = nodes[at]["link"]
                nodes[at] = nodes[2 * first + 1 - child]
                for unused in range(first, first + 2):
                    node = nodes[unused]
                    node["column"], node["threshold"], node["link"], node["size"] = NONE, 0, NONE, 0
                    counts[unused, :] = 0
                break


@inlined
def _first_kept(row: int, links: Rows, numbers: Rows) -> int:
    """The new number of the first row of a list that has one."""
    while row != NONE and numbers[row] == NONE:
        row = links[row]
    return NONE if row == NONE else numbers[row]


@helper
def renumber(trees: Trees, numbers: Rows, kept: Ints, room: Rows) -> None:
    """Give each row in the lists its new number, or drop it for NONE. `kept` have the new ones."""
    for t in range(len(trees.used)):
        links = trees.next_rows[t]
        for node in trees.nodes[t, : trees.used[t]]:
            if node["column"] == NONE:
                node["link"] = _first_kept(node["link"], links, numbers)
        for k in range(len(kept)):
            room[k] = _first_kept(links[kept[k]], links, numbers)
        for k in range(len(kept)):
            links[k] = room[k]
