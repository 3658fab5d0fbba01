"""The cues of tokens: each by itself and, in a text, with its neighbour and by its letters."""

from enum import IntEnum

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bytes, Hashes, Ints, Singles
from streamnb.compiled.jit import in_place, inlined, kernel
from streamnb.model.bayes.tables.vocabulary import SEED, hash_of, mix, word_at
from streamnb.model.decision.cues import NORM, Cues, Source, append, key_for, offer_for_pairs
from streamnb.model.plan import Block

_MOST_TOKENS = 1000  # of a row give cues, so that a pasted log cannot flood the table
_GRAM = 4  # letters
_MOST_GRAMS = 16  # of a word
_SPACE = 0x20
_WORD, _PAIR, _LETTERS = range(3)


class Shape(IntEnum):
    VALUES = 0
    """A category's value, or a few such."""
    BAG = 1
    """Tokens with counts, in no order."""
    WORDS = 2
    """Words in order."""
    WORDS_AND_PAIRS = 3
    """The same, among pairs of them, which hold a space."""


def room(column: Tokens, block: Block, shape: Shape) -> Ints:
    bounds = column.bounds[block.start : block.stop + 1]
    tokens: Ints = np.minimum(bounds[1:] - bounds[:-1], _MOST_TOKENS)
    if shape >= Shape.WORDS:  # a word has fewer runs of letters than bytes, which leaves a spare
        ends = column.spans[bounds]
        tokens = tokens + np.minimum(ends[1:] - ends[:-1], (_MOST_GRAMS + 1) * tokens)
    return tokens


def add(column: Tokens, cues: Cues, source: Source, shape: Shape) -> None:
    if shape is Shape.VALUES:
        _add_values(column, cues, source)
    else:
        _add_many(column, cues, source, int(shape), SEED)


@kernel
def hashes(column: Tokens, first: int, last: int) -> Hashes:
    found = np.empty(last - first, np.uint64)
    for j in range(first, last):
        found[j - first] = hash_of(column.text, column.spans[j], column.spans[j + 1])
    return found


@in_place
def _add_values(column: Tokens, cues: Cues, source: Source) -> None:
    for row in range(len(cues.ends)):
        i = source.start + row
        for j in range(column.bounds[i], column.bounds[i + 1] if source.scored[i] else 0):
            value = hash_of(column.text, column.spans[j], column.spans[j + 1])
            entry = j + source.offset
            append(cues, row, key_for(source.salt, _WORD, value), 1.0, entry, entry)
            if j == column.bounds[i]:
                offer_for_pairs(source, row, value, entry)


@inlined
def _next_letter(text: Bytes, position: int, stop: int) -> int:
    position += 1
    while position < stop and text[position] & 0xC0 == 0x80:  # UTF-8 goes on
        position += 1
    return position


@inlined
def _add_letters(
    text: Bytes, start: int, stop: int, cues: Cues, row: int, salt: int, entry: int
) -> None:
    """Each run of four letters, which words of one stem share, as does a misspelt one."""
    end = start
    for _ in range(_GRAM - 1):
        end = _next_letter(text, end, stop)
    for _ in range(_MOST_GRAMS):
        if end >= stop:
            return
        end = _next_letter(text, end, stop)
        letters = hash_of(text, start, end) if end - start > 8 else word_at(text, start, end)
        append(cues, row, key_for(salt, _LETTERS, letters), 1.0, entry, entry)
        start = _next_letter(text, start, stop)


@inlined
def _is_pair(text: Bytes, start: int, stop: int) -> bool:
    spaces = 0
    for position in range(start, stop):
        spaces += text[position] == _SPACE
    return spaces > 0


@inlined
def _drop_repeats(
    cues: Cues, row: int, first: int, seen: Ints, seed: np.uint64, tally: bool
) -> None:
    """Keep the first of each of the row's cues from `first` on. With `tally`, add up the values.

    `seen` is a hash table of positions in `cues`. Those below `first` are left from earlier rows.
    """
    keys, values, owners, end = cues.keys, cues.values, cues.owners, first
    mask = 1023
    while mask < 2 * (cues.ends[row] - first):
        mask = 2 * mask + 1
    for j in range(first, cues.ends[row]):
        position = np.int64(keys[j] * (seed | np.uint64(1)) >> np.uint64(32)) & mask
        while seen[position] >= first and keys[seen[position]] != keys[j]:
            position = (position + 1) & mask
        if seen[position] >= first:
            values[seen[position]] += values[j] * tally
            continue
        seen[position], keys[end], values[end] = end, keys[j], values[j]
        if len(owners):
            owners[end, 0], owners[end, 1] = owners[j, 0], owners[j, 1]
        end += 1
    cues.ends[row] = end


@inlined
def _add_row(column: Tokens, cues: Cues, source: Source, row: int, shape: int) -> None:
    bounds, spans, text, counts = column
    first, salt = bounds[source.start + row], source.salt
    previous, previous_word = -1, np.uint64(0)
    for j in range(first, min(bounds[source.start + row + 1], first + _MOST_TOKENS)):
        start, stop, entry = spans[j], spans[j + 1], j + source.offset
        if shape == Shape.WORDS_AND_PAIRS and _is_pair(text, start, stop):
            continue
        word = hash_of(text, start, stop)
        append(cues, row, key_for(salt, _WORD, word), counts[j], entry, entry)
        if shape == Shape.BAG:
            continue
        if previous >= 0:
            pair = mix(mix(previous_word, np.uint64(_PAIR)), word)
            append(cues, row, key_for(salt, _PAIR, pair), 1.0, previous, entry)
        if stop - start >= _GRAM:
            _add_letters(text, start, stop, cues, row, salt, entry)
        previous, previous_word = entry, word


@inlined
def _normalise(values: Singles) -> None:
    """From counts to a vector of length NORM."""
    held = 1e-30
    for k in range(len(values)):
        held += values[k]
    unit = np.float32(NORM**2 / held)
    for k in range(len(values)):
        values[k] = np.sqrt(values[k] * unit)


@inlined
def _add_rows(
    column: Tokens, cues: Cues, source: Source, shape: int, seen: Ints, seed: np.uint64
) -> None:
    for row in range(len(cues.ends)):
        if source.scored[source.start + row]:
            first = cues.ends[row]
            _add_row(column, cues, source, row, shape)
            _drop_repeats(cues, row, first, seen, seed, shape == Shape.BAG)
            _normalise(cues.values[first : cues.ends[row]])


@kernel
def _add_many(column: Tokens, cues: Cues, source: Source, shape: int, seed: np.uint64) -> None:
    longest = 0
    for row in range(len(cues.ends)):
        longest = max(longest, cues.starts[row + 1] - cues.ends[row])
    _add_rows(column, cues, source, shape, np.full(1024 + 4 * longest, -1), seed)
