"""The hashed features of tokens: each alone and, in a text, with its neighbour and by letters."""

from typing import NamedTuple

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bools, Bytes, Ints, Singles, filled
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.bayes.tables.vocabulary import SEED, hash_of, mix, word_at
from streamnb.model.decision.hashed import NORM, Hashed, append, key_for
from streamnb.model.shape import Shape
from streamnb.text.folding import folded
from streamnb.text.utf8 import is_ascii

_MOST_TOKENS = 1000  # of a row count, so that a pasted log cannot flood the table
_GRAM = 4  # letters: long enough to be a stem, and short enough to survive a typo
_MOST_GRAMS = 16  # of a word; longer ones are ids and hashes
_LEAST_TABLE = 1024  # it keeps the search for repeats sparse
_SPACE = 0x20
_WORD, _PAIR, _LETTERS = range(3)


@by_reference
class Spellings(NamedTuple):
    """The same tokens twice. `folded` has no accents or look-alike letters, and may be empty."""

    written: Tokens
    folded: Tokens
    unseen: Bools
    """As in `Trace`."""


_NO_TOKENS = Tokens(
    np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.uint8), np.zeros(0)
)
_NO_MARKS = np.zeros(0, np.bool_)


def spellings_of(column: Tokens, shape: Shape) -> Spellings:
    if shape is Shape.BAG:
        return Spellings(column, _NO_TOKENS, _NO_MARKS)
    plain, unseen = folded(column), np.zeros(len(column.counts), np.bool_)
    return Spellings(column, _NO_TOKENS if plain is column else plain, unseen)


def unseen_in(reading: object) -> Bools:
    return reading.unseen if isinstance(reading, Spellings) else _NO_MARKS


@inlined
def _room(column: Tokens, i: int) -> int:
    """A word has fewer runs of letters than bytes, which leaves one for its pair."""
    first, last = column.bounds[i], column.bounds[i + 1]
    tokens = min(last - first, _MOST_TOKENS)
    return int(tokens + min(column.spans[last] - column.spans[first], (_MOST_GRAMS + 1) * tokens))


@in_place
def add_room(column: Spellings, start: int, room: Ints) -> int:
    """Adds the most features that each row from `start` on can give. Returns the largest."""
    largest = 0
    for row in range(len(room)):
        most = _room(column.written, start + row)
        if len(column.folded.bounds):
            most += _room(column.folded, start + row)
        room[row] += most
        largest = max(largest, most)
    return largest


def add(column: Spellings, hashed: Hashed, shape: Shape, salt: int, offset: int, most: int) -> None:
    """`most` is what `add_room` returned."""
    seen = filled(_LEAST_TABLE + 4 * most, -1, np.int64)
    _add_rows(column, hashed, int(shape), salt, offset, seen, SEED)


@inlined
def _next_letter(text: Bytes, position: int, stop: int) -> int:
    position += 1
    while position < stop and text[position] & 0xC0 == 0x80:  # UTF-8 goes on
        position += 1
    return position


@inlined
def _add_letters(
    text: Bytes, start: int, stop: int, hashed: Hashed, row: int, salt: int, entry: int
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
        append(hashed, row, key_for(salt, _LETTERS, letters), 1.0, entry, entry)
        start = _next_letter(text, start, stop)


@inlined
def _is_pair(text: Bytes, start: int, stop: int) -> bool:
    spaces = 0
    for position in range(start, stop):
        spaces += text[position] == _SPACE
    return spaces > 0


@inlined
def _drop_repeats(
    hashed: Hashed, row: int, first: int, seen: Ints, seed: np.uint64, tally: bool
) -> None:
    """Keep one of each of the row's features from `first` on. With `tally`, add up the values.

    `seen` is a hash table of positions in `hashed`. Those below `first` are from earlier rows.
    """
    keys, values, owners, end = hashed.keys, hashed.values, hashed.owners, first
    mask = _LEAST_TABLE - 1
    while mask < 2 * (hashed.ends[row] - first):
        mask = 2 * mask + 1
    for j in range(first, hashed.ends[row]):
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
    hashed.ends[row] = end


@helper
def _add_row(column: Tokens, hashed: Hashed, row: int, shape: int, salt: int, offset: int) -> None:
    bounds, spans, text, counts = column.bounds, column.spans, column.text, column.counts
    i = hashed.first_row + row
    previous, previous_word = -1, np.uint64(0)
    for j in range(bounds[i], min(bounds[i + 1], bounds[i] + _MOST_TOKENS)):
        start, stop, entry = spans[j], spans[j + 1], j + offset
        if shape == Shape.WORDS_AND_PAIRS and _is_pair(text, start, stop):
            continue
        word = hash_of(text, start, stop)
        append(hashed, row, key_for(salt, _WORD, word), counts[j], entry, entry)
        if shape == Shape.BAG:
            continue
        if previous >= 0:
            pair = mix(mix(previous_word, np.uint64(_PAIR)), word)
            append(hashed, row, key_for(salt, _PAIR, pair), 1.0, previous, entry)
        if stop - start >= _GRAM:
            _add_letters(text, start, stop, hashed, row, salt, entry)
        previous, previous_word = entry, word


@inlined
def _add_unseen(column: Tokens, unseen: Bools, hashed: Hashed, row: int, salt: int) -> None:
    first, last = column.bounds[hashed.first_row + row], column.bounds[hashed.first_row + row + 1]
    for j in range(first, min(last, first + _MOST_TOKENS) if len(unseen) else first):
        if unseen[j]:
            word = hash_of(column.text, column.spans[j], column.spans[j + 1])
            hashed.unseen[hashed.unseen_ends[row]] = key_for(salt, _WORD, word)
            hashed.unseen_ends[row] += 1


@inlined
def _normalise(values: Singles) -> None:
    """From counts to a vector of length NORM."""
    held = 1e-30
    for k in range(len(values)):
        held += values[k]
    unit = np.float32(NORM**2 / held)
    for k in range(len(values)):
        values[k] = np.sqrt(values[k] * unit)


@in_place
def _add_rows(
    column: Spellings,
    hashed: Hashed,
    shape: int,
    salt: int,
    offset: int,
    seen: Ints,
    seed: np.uint64,
) -> None:
    written, is_folded = column.written, len(column.folded.bounds) > 0
    for row in range(len(hashed.ends)):
        i, first = hashed.first_row + row, hashed.ends[row]
        if not hashed.wanted[i]:
            continue
        start, stop = written.spans[written.bounds[i]], written.spans[written.bounds[i + 1]]
        plain = written
        _add_row(written, hashed, row, shape, salt, offset)
        if is_folded and not is_ascii(written.text, start, stop):
            plain = column.folded
            _add_row(plain, hashed, row, shape, salt, offset)
        _add_unseen(plain, column.unseen, hashed, row, salt)
        _drop_repeats(hashed, row, first, seen, seed, shape == Shape.BAG)
        _normalise(hashed.values[first : hashed.ends[row]])
