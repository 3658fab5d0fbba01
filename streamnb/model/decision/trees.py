"""Randomised decision trees over the rows of a sample, which can be grown, added to and pruned.

Every node counts the rows below it by class. A leaf also lists its rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Bools, Hashes, Ints, Singles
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
_JUDGED_ON = 128  # rows, which rank a dozen cuts well enough, and bound the cost of a large node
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


@inlined
def goes_right(value: np.float32, threshold: np.float32, is_category: bool) -> int:
    """A missing number does. A category goes left only if it is the threshold."""
    return int((not value <= threshold) | (is_category & (value != threshold)))


@inlined
def child_for(trees: Trees, node: Any, values: Singles) -> int:
    column = np.uint32(node["column"])
    return int(
        node["link"] + goes_right(values[column], node["threshold"], trees.is_category[column])
    )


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


@helper
def _best_cut(trees: Trees, rows: Rows, tally: Rows) -> tuple[int, np.float32]:
    """The best by Gini of a few random ones, on a sample of the rows. Its column may be NONE."""
    stride = (len(rows) - 1) // _JUDGED_ON + 1
    whole, right, labels = tally[0], tally[1], trees.labels
    whole[:] = 0
    n = squares = 0
    for k in range(0, len(rows), stride):
        label = np.uint32(labels[rows[k]])
        squares += 2 * whole[label] + 1
        whole[label] += 1
        n += 1
    best, cut, tried = squares / n * (stride == 1) + 1e-6, (NONE, np.float32(0)), 0
    for _ in range(3 * _TRIES):
        column = below(trees.random, len(trees.values))
        threshold = _random_cut(trees, rows, column)
        if threshold != threshold:
            continue
        values, is_category, m = trees.values[column], trees.is_category[column], 0
        right[:] = 0
        for k in range(0, len(rows), stride):
            row = np.uint32(rows[k])
            side = goes_right(values[row], threshold, is_category)
            right[labels[row]] += side
            m += side
        on_left = on_right = np.int32(0)
        for c in range(len(whole)):
            on_right += right[c] * right[c]
            on_left += (whole[c] - right[c]) * (whole[c] - right[c])
        purity = on_right / max(m, 1) + on_left / max(n - m, 1)
        if purity > best:
            best, cut = purity, (column, threshold)
        tried += 1
        if tried == _TRIES or len(rows) == 2:
            break
    return cut


@inlined
def _partition(trees: Trees, rows: Rows, column: int, threshold: np.float32) -> int:
    """Moves the rows that go left to the front, and returns how many they are."""
    values, is_category, middle = trees.values[column], trees.is_category[column], np.uint32(0)
    for k in range(len(rows)):  # with no branch, since the CPU cannot guess the sides
        row = rows[k]
        rows[k], rows[middle] = rows[middle], row
        middle += np.uint32(1 - goes_right(values[row], threshold, is_category))
    return int(middle)


@in_place
def grow(
    trees: Trees, t: int, root: int, depth: int, rows: Rows, most: int, stack: Ints, tally: Rows
) -> None:
    """Make a node the root of these rows, and split until leaves are pure or `most` nodes are new.

    `stack` is (DEEPEST + 2, 4) and `tally` (2, classes), as room to work in.
    """
    limit, height = trees.used[t] + most, 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, depth, 0, len(rows)
    while height:
        height -= 1
        at, depth, start, stop = (
            stack[height, 0],
            stack[height, 1],
            stack[height, 2],
            stack[height, 3],
        )
        node, counts, own = trees.nodes[t, at], trees.counts[t, at], rows[start:stop]
        counts[:] = 0
        for row in own:
            counts[trees.labels[row]] += 1
        node["column"], node["threshold"], node["link"], node["size"] = NONE, 0, NONE, len(own)
        mixed = len(own) > 1 and counts[trees.labels[own[0]]] < len(own)
        if mixed and depth < DEEPEST and trees.used[t] + 2 <= limit:
            node["column"], node["threshold"] = _best_cut(trees, own, tally)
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
def remove(trees: Trees, row: int, values: Singles) -> None:
    """A cut that then has nothing on one side goes too. `values` is room for the row's."""
    label = trees.labels[row]
    for column in range(len(values)):
        values[column], trees.values[column, row] = trees.values[column, row], 0
    trees.labels[row] = NONE
    for t in range(len(trees.used)):
        nodes, counts, at = trees.nodes[t], trees.counts[t], 0
        while True:
            nodes[at]["size"] -= 1
            counts[at, label] -= 1
            if nodes[at]["column"] == NONE:
                break
            child = child_for(trees, nodes[at], values)
            if nodes[child]["size"] == 1:
                first = nodes[at]["link"]
                nodes[at] = nodes[2 * first + 1 - child]
                for unused in range(first, first + 2):
                    node = nodes[unused]
                    node["column"], node["threshold"], node["link"], node["size"] = NONE, 0, NONE, 0
                    counts[unused, :] = 0
                break
            at = child


@helper
def renumber(trees: Trees, numbers: Rows, links: Rows) -> None:
    """Give each row in the lists its new number, or drop it for NONE. `links` is room for them."""
    for t in range(len(trees.used)):
        for at in range(trees.used[t]):
            node = trees.nodes[t, at]
            if node["column"] != NONE:
                continue
            row, node["link"] = node["link"], NONE
            while row != NONE:
                if numbers[row] != NONE:
                    links[numbers[row]], node["link"] = node["link"], numbers[row]
                row = trees.next_rows[t, row]
        for row in range(len(links)):
            trees.next_rows[t, row] = links[row]
