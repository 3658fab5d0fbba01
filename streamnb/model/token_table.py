"""The counts of tokens by class, in bounded memory."""

from typing import NamedTuple

import numpy as np

from streamnb.jit import inlined, kernel
from streamnb.model.batch import Bools, Floats, Ints
from streamnb.model.family import State, grown
from streamnb.model.forgetting import shrink
from streamnb.model.sums import add, new_sums, two_sum
from streamnb.model.vocabulary import KEY_WORDS, Index, Keys, new_index

# Places in `TokenTable.tally`.
USED = 0  # rows taken, in the order in which their tokens were first learned
LIVE = 1  # those of them that hold something: V
EPOCH = 2
ROUNDED = 3  # whether `residues` has ever been written


class TokenTable(NamedTuple):
    keys: Keys
    """(capacity, 4)"""
    lookup: Index
    counts: Floats
    """(capacity, width)"""
    residues: Floats
    """What rounding took from `counts`. Whole counts never touch it, so it takes no memory."""
    support: Ints
    """(capacity,) How many occurrences each row holds. At 0 the token is gone."""
    epochs: Ints
    """(capacity,) The epoch in whose units each row is stored. Rows catch up when written."""
    totals: Floats
    """(width, 4) T: the sum of each class's counts."""
    tally: Ints

    @staticmethod
    def empty() -> "TokenTable":
        keys, none = np.zeros((0, KEY_WORDS), np.uint64), np.zeros(0, np.int64)
        cells, tally = np.zeros((0, 0)), np.zeros(4, np.int64)
        return TokenTable(keys, new_index(keys, 0), cells, cells, none, none, new_sums(0), tally)

    @staticmethod
    def row_bytes(width: int) -> int:
        return 16 * width + 64

    def resized(self, capacity: int, width: int) -> "TokenTable":
        used = int(self.tally[USED])
        keys = grown(self.keys[:used], capacity)
        return TokenTable(
            keys,
            new_index(keys, used),
            grown(self.counts[:used], capacity, width),
            grown(self.residues[: used * self.tally[ROUNDED]], capacity, width),
            grown(self.support[:used], capacity),
            grown(self.epochs[:used], capacity),
            grown(self.totals, width),
            self.tally,
        )

    def weights(self) -> Floats:
        """(used,) Each row's count over all classes, in the units of the current epoch."""
        weights = np.empty(self.tally[USED])
        _weigh(self.counts, self.epochs, self.tally[EPOCH], weights)
        return weights

    def evicted(self, keep: int) -> "TokenTable":
        """Drop all but the `keep` heaviest tokens, in linear time. Of equals, the oldest go."""
        used = int(self.tally[USED])
        kept = self.support[:used] > 0
        if kept.sum() > keep:
            weights = np.where(kept, self.weights(), -1.0)
            cut = np.partition(weights, used - keep)[used - keep]
            kept = weights > cut
            kept[np.flatnonzero(weights == cut)[kept.sum() - keep :]] = True
        _compact(self, kept)
        return self._replace(lookup=new_index(self.keys, int(self.tally[USED])))

    def state(self) -> State:
        used = int(self.tally[USED])
        return {
            "keys": self.keys[:used].copy(),
            "counts": self.counts[:used].copy(),
            "residues": self.residues[: used * self.tally[ROUNDED]].copy(),
            "support": self.support[:used].copy(),
            "epochs": self.epochs[:used].copy(),
            "totals": self.totals.copy(),
            "tally": self.tally.copy(),
        }

    @staticmethod
    def of(state: State) -> "TokenTable":
        index = new_index(state["keys"], len(state["keys"]))
        residues = grown(state["residues"], *state["counts"].shape)
        return TokenTable(**(state | {"lookup": index, "residues": residues}))


@inlined
def catch_up(counts: Floats, residues: Floats, epochs: Ints, tally: Ints, row: int) -> None:
    """Restate a row in the units of the current epoch."""
    factor = shrink(tally[EPOCH] - epochs[row])
    epochs[row] = tally[EPOCH]
    for c in range(counts.shape[1]):
        counts[row, c] *= factor
        if residues[row, c]:
            residues[row, c] *= factor


@inlined
def empty_cell(counts: Floats, residues: Floats, totals: Floats, row: int, c: int) -> None:
    if counts[row, c]:
        add(totals, c, -counts[row, c])
        counts[row, c] = 0.0
    if residues[row, c]:
        add(totals, c, -residues[row, c])
        residues[row, c] = 0.0


@inlined
def count(
    counts: Floats, residues: Floats, totals: Floats, tally: Ints, row: int, c: int, amount: float
) -> None:
    add(totals, c, amount)
    counts[row, c], lost = two_sum(counts[row, c], amount)
    if lost or (tally[ROUNDED] and amount < 0):
        counts[row, c], residues[row, c] = two_sum(counts[row, c], residues[row, c] + lost)
        tally[ROUNDED] = 1
    if counts[row, c] < 0:  # a retraction of more than an eviction has left
        empty_cell(counts, residues, totals, row, c)


@kernel
def _weigh(counts: Floats, epochs: Ints, epoch: int, weights: Floats) -> None:
    for row in range(len(weights)):
        weight = 0.0
        for c in range(counts.shape[1]):
            weight += counts[row, c]
        weights[row] = weight * shrink(epoch - epochs[row])


@kernel
def _compact(table: TokenTable, kept: Bools) -> None:
    keys, _, counts, residues, support, epochs, totals, tally = table
    used = 0
    for row in range(len(kept)):
        if not kept[row]:
            catch_up(counts, residues, epochs, tally, row)
            for c in range(counts.shape[1]):
                empty_cell(counts, residues, totals, row, c)
            support[row] = epochs[row] = 0
            continue
        # The row at `used` is this one or an empty one, so swapping leaves zeros behind.
        support[used], support[row] = support[row], support[used]
        epochs[used], epochs[row] = epochs[row], epochs[used]
        for word in range(KEY_WORDS):
            keys[used, word] = keys[row, word]
        for c in range(counts.shape[1]):
            counts[used, c], counts[row, c] = counts[row, c], counts[used, c]
            if residues[row, c]:
                residues[used, c], residues[row, c] = residues[row, c], residues[used, c]
        used += 1
    tally[USED] = tally[LIVE] = used
