"""The token tables of format 1, brought to today's spelling by the rule in `text.format_1`."""

import numpy as np

from streamnb.compiled.arrays import Bytes, Floats, Ints, State
from streamnb.compiled.jit import kernel
from streamnb.compiled.ragged import Ragged
from streamnb.model.bayes.tables.sums import two_sum
from streamnb.model.bayes.tables.vocabulary import (
    EMPTY,
    SEED,
    Index,
    Keys,
    key_of,
    new_index,
    probe,
)
from streamnb.model.forgetting import shrink
from streamnb.text.format_1 import KEY_BYTES, respelled

_PADDING = 0xFF
_MARKER_PLACE, _MARKER = 23, 0xFE  # of a key that holds a hash
_USED, _LIVE, _ROUNDED = 0, 1, 3  # places in a table's tally


def respell_table(state: State, case_sensitive: bool) -> State:
    """Rows that become equal are merged, in the place of the oldest. `state` is not changed."""
    keys = _respelled_keys(state["keys"], case_sensitive)
    if np.array_equal(keys, state["keys"]):
        return state
    counts, support, epochs = (state[name].copy() for name in ("counts", "support", "epochs"))
    tally = state["tally"].copy()
    residues = state["residues"].copy() if tally[_ROUNDED] else np.zeros(counts.shape)

    firsts = _first_rows(keys, new_index(keys, 0), SEED)
    _merge(firsts, counts, residues, support, epochs)
    kept = firsts == np.arange(len(keys))

    tally[_USED] = kept.sum()
    tally[_LIVE] = np.count_nonzero(support[kept])
    tally[_ROUNDED] |= residues.any()
    return state | {
        "keys": keys[kept],
        "counts": counts[kept],
        "residues": residues[kept] if tally[_ROUNDED] else state["residues"],
        "support": support[kept],
        "epochs": epochs[kept],
        "tally": tally,
    }


def _respelled_keys(keys: Keys, case_sensitive: bool) -> Keys:
    stored = np.ascontiguousarray(keys, "<u8").view(np.uint8)
    beyond_ascii = ((stored >= 0x80) & (stored != _PADDING)).any(axis=1)
    rows = np.flatnonzero(beyond_ascii & (stored[:, _MARKER_PLACE] != _MARKER))
    padded = stored[rows].view(f"V{KEY_BYTES}").ravel().tolist()
    tokens = [key.rstrip(bytes([_PADDING])) for key in padded]
    spans, text = Ragged.of(respelled(tokens, case_sensitive))
    keys = keys.copy()
    _write_keys(keys, rows, spans, text)
    return keys


@kernel
def _write_keys(keys: Keys, rows: Ints, spans: Ints, text: Bytes) -> None:
    for token, row in enumerate(rows):
        key = key_of(text, spans[token], spans[token + 1])
        keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3] = key


@kernel
def _first_rows(keys: Keys, index: Index, seed: np.uint64) -> Ints:
    """For each row, the first that has its key."""
    firsts = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        key = keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3]
        place = probe(index, keys, key, seed)
        if index[place] == EMPTY:
            index[place] = row
        firsts[row] = index[place]
    return firsts


@kernel
def _merge(firsts: Ints, counts: Floats, residues: Floats, support: Ints, epochs: Ints) -> None:
    """Add each row to the first that has its key, in the units of the later of their epochs."""
    for row, first in enumerate(firsts):
        if row == first:
            continue
        epoch = max(epochs[first], epochs[row])
        own, other = shrink(epoch - epochs[first]), shrink(epoch - epochs[row])
        for c in range(counts.shape[1]):
            count, lost = two_sum(counts[first, c] * own, counts[row, c] * other)
            residue = residues[first, c] * own + residues[row, c] * other + lost
            counts[first, c], residues[first, c] = two_sum(count, residue)
        support[first] += support[row]
        epochs[first] = epoch
