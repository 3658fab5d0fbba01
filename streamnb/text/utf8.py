"""Many texts in one array of UTF-8, which compiled loops can read."""

from collections.abc import Iterable
from io import BytesIO

import numpy as np

from streamnb.compiled.arrays import Bytes, Ints, bounds_of
from streamnb.compiled.intrinsics import load_word
from streamnb.compiled.jit import inlined
from streamnb.compiled.ragged import copy

CODE_POINTS = 0x110000
_HIGH_BITS = np.uint64(0x8080_8080_8080_8080)


def pack_many(pieces: Iterable[bytes]) -> tuple[Ints, Bytes]:
    """As `Ragged.of`, without holding the pieces, each of which would take over 100 bytes."""
    whole = BytesIO()
    lengths = np.fromiter(map(whole.write, pieces), np.int64)
    return bounds_of(lengths), np.frombuffer(whole.getbuffer(), np.uint8)


@inlined
def copy_short(source: Bytes, start: int, stop: int, target: Bytes, to: int) -> int:
    """`copy` for a character or two. It may overwrite eight bytes, if both arrays have them."""
    if stop - start > 8 or start + 8 > len(source) or to + 8 > len(target):
        return copy(source, start, stop, target, to)
    word = np.uint64(0)
    for k in range(8):  # these loops compile to one load and one store
        word |= np.uint64(source[start + k]) << np.uint64(8 * k)
    for k in range(8):
        target[to + k] = word >> np.uint64(8 * k)
    return to + stop - start


@inlined
def _payload(source: Bytes, place: int) -> int:
    return int(source[place]) & 0x3F


@inlined
def code_at(source: Bytes, place: int) -> tuple[int, int]:
    """The code point at a place in valid UTF-8, and the place after it."""
    lead = int(np.int64(source[place]))
    if lead < 0x80:
        return lead, place + 1
    code = (lead & 0x1F) << 6 | _payload(source, place + 1)
    if lead < 0xE0:
        return code, place + 2
    code = code << 6 | _payload(source, place + 2)
    if lead < 0xF0:
        return code, place + 3
    return (code & 0x7FFF) << 6 | _payload(source, place + 3), place + 4


@inlined
def ascii_end(source: Bytes, start: int, stop: int) -> int:
    """The place of the first byte that is not ASCII, or `stop`."""
    while stop - start >= 8 and not load_word(source, start) & _HIGH_BITS:
        start += 8
    while start < stop and source[start] < 0x80:
        start += 1
    return start


@inlined
def is_ascii(source: Bytes, start: int, stop: int) -> bool:
    return ascii_end(source, start, stop) == stop
