"""One spelling for texts that read the same.

Each character is replaced by its spelling in the alphabet, in one compiled pass. The few texts in
which neighbours may then compose go through Python's normaliser.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bools, Bytes, Ints
from streamnb.compiled.jit import inlined, kernel
from streamnb.compiled.ragged import Ragged, copy
from streamnb.text.characters import (
    JOINER,
    PICTOGRAPH,
    SKIN_TONE,
    TAG,
    Alphabet,
    alphabet_of,
    composed,
)
from streamnb.text.utf8 import CODE_POINTS, ascii_end, code_at, copy_short

Entries = NDArray[Any]

_BLACK_FLAG = ord("\N{WAVING BLACK FLAG}")
_ZERO_WIDTH_JOINER = np.frombuffer("\N{ZERO WIDTH JOINER}".encode(), np.uint8)
# Normalising sorts each run of marks in quadratic time, so marks past this many are dropped. It is
# the limit of Unicode's stream-safe format, which no language reaches.
_MOST_MARKS = 30
_STUCK = -1


def respell(starts: Ints, source: Bytes, case_sensitive: bool) -> tuple[Ints, Bytes]:
    """Packed texts as tokens are spelled. One that is all ASCII keeps its capitals."""
    alphabet = alphabet_of(case_sensitive)
    bounds, text, unsettled = replace_characters(starts, source, alphabet)
    if not unsettled.any():
        return bounds, text
    rows = Ragged(bounds, text).rows()
    for row in np.flatnonzero(unsettled).tolist():
        rows[row] = composed(rows[row].decode(), case_sensitive).encode()
    bounds, text = Ragged.of(rows)
    alphabet.meet(_unmet(text, alphabet.entries).tolist())
    return bounds, text


def replace_characters(
    starts: Ints, source: Bytes, alphabet: Alphabet
) -> tuple[Ints, Bytes, Bools]:
    """Packed texts in the alphabet's spelling, and which of them may not be in NFC."""
    tables = alphabet.kinds, alphabet.entries, alphabet.spellings
    room = len(source) + len(source) // 4
    bounds, text, unsettled = _replace(starts, source, *tables, room)
    while bounds[-1] == _STUCK:
        alphabet.meet(_unmet(source, alphabet.entries).tolist())
        room = _room(source, alphabet.entries)
        bounds, text, unsettled = _replace(starts, source, *tables, room)
    return bounds, text, unsettled


@kernel
def _unmet(source: Bytes, entries: Entries) -> Ints:
    """The code points that the alphabet lacks, each once."""
    listed = np.zeros(CODE_POINTS // 8, np.uint8)
    codes = np.empty(min(len(source), CODE_POINTS), np.int64)
    count = place = 0
    while place < len(source):
        code, place = code_at(source, place)
        if not entries[code]["start"] and not listed[code >> 3] & 1 << (code & 7):
            listed[code >> 3] |= 1 << (code & 7)
            codes[count] = code
            count += 1
    return codes[:count]


@kernel
def _room(source: Bytes, entries: Entries) -> int:
    """The most bytes that the spelling can take."""
    room = place = 0
    while place < len(source):
        code, place = code_at(source, place)
        room += entries[code]["size"]
    return room + len(_ZERO_WIDTH_JOINER)


@kernel
def _replace(
    starts: Ints, source: Bytes, kinds: Bytes, entries: Entries, spellings: Bytes, room: int
) -> tuple[Ints, Bytes, Bools]:
    """The last bound is _STUCK if room ran out, or a character is not in the alphabet."""
    bounds = np.zeros(len(starts), np.int64)
    text = np.empty(room, np.uint8)
    unsettled = np.zeros(len(starts) - 1, np.bool_)
    size = row = 0
    while row < len(unsettled) and size != _STUCK:
        start, first = starts[row], row
        end = ascii_end(source, start, starts[-1])
        while row < len(unsettled) and starts[row + 1] <= end:  # these are copied together
            row += 1
            bounds[row] = size + starts[row] - start
        if row > first:
            size = copy(source, start, starts[row], text, size) if bounds[row] <= room else _STUCK
        else:
            size, unsettled[row] = _replace_row(
                source, start, starts[row + 1], kinds, entries, spellings, text, size
            )
            row += 1
            bounds[row] = size
    bounds[-1] = size
    return bounds, text[:size], unsettled


@inlined
def _replace_row(
    source: Bytes,
    place: int,
    stop: int,
    kinds: Bytes,
    entries: Entries,
    spellings: Bytes,
    text: Bytes,
    size: int,
) -> tuple[int, bool]:
    before = 0  # the last character that was kept
    marks = last_class = 0
    joining = unsettled = False
    while place < stop:
        code, place = code_at(source, place)
        entry = entries[code]
        start, length = int(entry["start"]), int(np.int64(entry["size"]))
        if not start or size + length + len(_ZERO_WIDTH_JOINER) > len(text):
            return _STUCK, False
        if not length:
            continue

        kind = kinds[code]
        if kind >= PICTOGRAPH:
            after_emoji = kinds[before] == PICTOGRAPH
            if kind == JOINER:  # it stays only if another emoji follows
                joining = after_emoji
                continue
            if kind == SKIN_TONE and after_emoji:
                continue
            if kind == TAG and before != _BLACK_FLAG and kinds[before] != TAG:
                continue
            if kind == PICTOGRAPH and joining:
                size = copy(_ZERO_WIDTH_JOINER, 0, len(_ZERO_WIDTH_JOINER), text, size)

        marks = marks + 1 if entry["first_class"] else 0
        if marks > _MOST_MARKS:
            continue
        if entry["may_compose"] or (marks and entry["first_class"] < last_class):
            unsettled = True
        size = copy_short(spellings, start, start + length, text, size)
        before, last_class, joining = code, entry["last_class"], False
    return size, unsettled
