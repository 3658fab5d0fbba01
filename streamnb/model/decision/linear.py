"""The linear model: softmax regression over hashed features, by dual averaging.

A weight is S / √(1 + G). S is a plain sum of steps and G a plain sum of squares, so an example's
part in both can be taken out again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles, State, grown
from streamnb.compiled.intrinsics import prefetch
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import FEW_CLASSES, exp
from streamnb.model.bayes.tables.eviction import compact, compaction, heaviest
from streamnb.model.bayes.tables.vocabulary import SEED
from streamnb.model.decision.hashed import KEY_BITS

Rows = NDArray[np.int32]

MOST_SUPPORT = 2**30
_ROW_BITS = np.uint64(64 - KEY_BITS)
_ROW = np.uint64((1 << (64 - KEY_BITS)) - 1)
_ONE, _ERASED, _VACANT = np.uint64(1), np.uint64(0), np.uint64(2**64 - 1)
CACHE_LINE, _PREFETCHED = 16, 128  # sums
_CACHED = 1 << 17  # sums: a table this small stays in the CPU's cache
_LN2 = float(np.log(2))
_STORED = "keys", "sums", "squares", "support", "written"


@by_reference
class Linear(NamedTuple):
    """A row for each hashed feature that an example has had."""

    lookup: Hashes
    """Open addressing. An item is a key with its row below it, so one read finds both."""
    keys: Hashes
    sums: Singles
    """(capacity, width)"""
    squares: Singles
    support: Rows
    """How many examples have had it. When the last is retracted, the row is erased."""
    written: Floats
    """The forgetting clock's position at each row's last step. A row fades from then on."""
    used: Ints
    """(1,)"""
    seed: np.uint64

    @staticmethod
    def of(state: State | None, capacity: int, width: int) -> "Linear":
        """A table with a copy of the rows in `state`."""
        state = state or _NO_ROWS
        parts = {name: grown(state[name], capacity) for name in _STORED if name != "sums"}
        linear = Linear(
            lookup=np.full(1 << (3 * capacity // 2).bit_length(), _VACANT),
            sums=grown(state["sums"], capacity, width),
            used=np.array([len(state["keys"])]),
            seed=SEED,
            **parts,
        )
        if linear.used[0]:
            _index(linear)
        return linear

    @staticmethod
    def row_bytes(width: int) -> int:
        return 4 * width + 48

    def rows(self) -> State:
        """Views of those in use."""
        return {name: getattr(self, name)[: self.used[0]] for name in _STORED}

    def keep_strongest(self, most: int) -> Rows:
        """Drop all but the rows that have learned most. Returns each row's new number, or NONE."""
        rows = self.rows()
        kept = heaviest(np.where(rows["support"] > 0, rows["squares"], -1), most)
        moves = compaction(kept)
        numbers = np.where(kept, np.arange(len(kept)), NONE).astype(np.int32)
        numbers[moves.sources] = moves.targets
        compact(moves, *rows.values())
        self.used[0] = moves.remaining
        self.lookup[:] = _VACANT
        _index(self)
        return numbers


def merge_columns(weights: NDArray[Any], source: int, target: int, share: float) -> None:
    """A merged class gets the mean of the two's weights. `share` is the source's part in it."""
    weights[..., target] += share * (weights[..., source] - weights[..., target])
    weights[..., source] = 0


_NO_ROWS: State = {
    "keys": np.zeros(0, np.uint64),
    "sums": np.zeros((0, 0), np.float32),
    "squares": np.zeros(0, np.float32),
    "support": np.zeros(0, np.int32),
    "written": np.zeros(0),
}


@inlined
def _home(linear: Linear, key: np.uint64) -> np.uint64:
    return (key * (linear.seed | _ONE) >> np.uint64(32)) & np.uint64(len(linear.lookup) - 1)


@inlined
def _position(linear: Linear, key: np.uint64) -> np.uint64:
    lookup, position = linear.lookup, _home(linear, key)
    while (lookup[position] >> _ROW_BITS != key) & (lookup[position] != _VACANT):
        position = (position + _ONE) & np.uint64(len(lookup) - 1)
    return position


@in_place
def _index(linear: Linear) -> None:
    for row in range(linear.used[0]):
        key = linear.keys[row]
        if key != _ERASED:
            linear.lookup[_position(linear, key)] = key << _ROW_BITS | np.uint64(row)


@helper
def expect(linear: Linear, keys: Hashes) -> None:
    """Start to load what `find` will read."""
    for j in range(len(keys)):
        prefetch(linear.lookup, np.int64(_home(linear, keys[j])))


@helper
def find(linear: Linear, keys: Hashes, rows: Rows) -> None:
    """Leaves each key's row in `rows`, or NONE."""
    for j in range(len(keys)):
        item = linear.lookup[_position(linear, keys[j])]
        rows[j] = np.int64(item & _ROW) | -np.int64(item == _VACANT)


@helper
def enter(linear: Linear, keys: Hashes, rows: Rows) -> None:
    """Count an example for its features, and fill in the rows of new ones. There must be room."""
    for j in range(len(keys)):
        if rows[j] == NONE:
            position = _position(linear, keys[j])
            if linear.lookup[position] == _VACANT:
                linear.lookup[position] = keys[j] << _ROW_BITS | np.uint64(linear.used[0])
                linear.keys[linear.used[0]] = keys[j]
                linear.used[0] += 1
            rows[j] = linear.lookup[position] & _ROW
        linear.support[rows[j]] += linear.support[rows[j]] < MOST_SUPPORT


@helper
def leave(linear: Linear, rows: Rows) -> None:
    """The reverse of `enter`."""
    for row in rows:
        if row == NONE or linear.support[row] == 0:
            continue
        linear.support[row] -= 1
        if linear.support[row] == 0:
            linear.lookup[_position(linear, linear.keys[row])] &= _ROW  # searches go on past it
            linear.keys[row], linear.squares[row] = _ERASED, 0
            linear.sums[row, :] = 0


@inlined
def fading(since: float, position: float) -> float:
    return exp(_LN2 * (since - position)) if since < position else 1.0


@inlined
def amount_of(linear: Linear, row: int, value: np.float32, position: float) -> np.float32:
    """What a feature's sums are multiplied by."""
    left = np.float32(fading(linear.written[row], position) if position else 1.0)
    amount: np.float32 = value * left / np.sqrt(np.float32(1) + linear.squares[row] * left)
    return amount


@inlined
def _term(
    linear: Linear, rows: Rows, values: Singles, j: int, position: float
) -> tuple[int, np.float32]:
    """With no branch, since the CPU cannot guess which features are known: others add 0 · row 0."""
    at = min(j, len(rows) - 1)
    row, known = max(rows[at], 0), (rows[at] != NONE) & (j < len(rows))
    return row, amount_of(linear, row, values[at] * np.float32(known), position)


@helper
def score(linear: Linear, rows: Rows, values: Singles, position: float, logits: Singles) -> None:
    sums, classes = linear.sums, len(logits)
    logits[:] = 0
    if linear.used[0] == 0:
        return
    if classes < FEW_CLASSES:  # two sums at a time stay in registers
        for c in range(0, classes, 2):
            first, second, last = np.float32(0), np.float32(0), min(c + 1, classes - 1)
            for j in range(len(rows)):
                row, amount = _term(linear, rows, values, j, position)
                first += amount * sums[row, c]
                second += amount * sums[row, last]
            logits[c], logits[last] = first, second
        return
    for j in range(len(rows) if linear.used[0] * classes > _CACHED else 0):
        for c in range(0, min(classes, _PREFETCHED), CACHE_LINE):
            prefetch(sums, rows[j] * sums.shape[1] + c)
    for j in range(0, len(rows), 4):  # four features for each pass over the classes
        row0, amount0 = _term(linear, rows, values, j, position)
        row1, amount1 = _term(linear, rows, values, j + 1, position)
        row2, amount2 = _term(linear, rows, values, j + 2, position)
        row3, amount3 = _term(linear, rows, values, j + 3, position)
        for c in range(classes):
            pair = amount0 * sums[row0, c] + amount1 * sums[row1, c]
            logits[c] += pair + (amount2 * sums[row2, c] + amount3 * sums[row3, c])


@helper
def add_step(
    linear: Linear,
    rows: Rows,
    values: Singles,
    step: Singles,
    square: float,
    position: float,
    moved: Rows,
) -> None:
    """`step` is mostly 0. `moved` is room for its classes."""
    count = 0
    for c in range(len(step)):
        moved[count] = c
        count += step[c] != 0
    for j in range(len(rows) if count else 0):
        if rows[j] == NONE:
            continue
        row = rows[j]
        own, value = linear.sums[row], values[j]
        if position:
            left = np.float32(fading(linear.written[row], position))
            linear.written[row] = position
            linear.squares[row] *= left
            for c in range(len(step)):
                own[c] *= left
        linear.squares[row] = max(linear.squares[row] + np.float32(square) * value * value, 0)
        if 8 * count > len(step) >= FEW_CLASSES:  # a vector's lanes then beat the list
            for c in range(len(step)):
                own[c] += value * step[c]
            continue
        for k in range(count):
            own[moved[k]] += value * step[moved[k]]
