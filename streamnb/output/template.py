"""Many JSON texts of one shape, put together a column at a time.

Building a dictionary for each message would cost more than all of the model's work. Here msgspec
spells each column of values in one call, a line for each, and a compiled loop deals them out.
"""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np

from streamnb.compiled.arrays import NONE, Bytes, Floats, Ints
from streamnb.compiled.intrinsics import load_word, store_word, trailing_zeros
from streamnb.compiled.jit import inlined, kernel

_TEXT, _VALUE, _OPTIONAL, _MEMBERS = range(4)
_NULL, _COMMA, _COLON = b"n,:"
_NEWLINES, _ONES, _HIGH_BITS = (np.uint64(0x0101_0101_0101_0101 * byte) for byte in (10, 1, 128))
_SLACK = 8  # lines are copied eight bytes at a time
_encode_lines = msgspec.json.Encoder().encode_lines


class Template:
    """Each part is a text that every message has, then what its own row of a column gives."""

    def __init__(self, keys: Sequence[str], listed: Ints) -> None:
        """`listed` is (n, k): the keys of each message's `members`, by index, padded with NONE."""
        self._listed, self._keys = listed, len(keys)
        self._lines = [_encode_lines(keys)]
        self._size = len(self._lines[0])
        self._parts: list[int] = []
        self._text_bytes = 0

    def text(self, text: bytes) -> None:
        self._add(_TEXT, text, b"")

    def value(self, text: bytes, values: Sequence[object]) -> None:
        self._add(_VALUE, text, _encode_lines(values))

    def optional(self, text: bytes, values: Sequence[object]) -> None:
        """Both are left out where the value is None or NaN."""
        self._add(_OPTIONAL, text, _encode_lines(values))

    def members(self, text: bytes, values: Floats) -> None:
        """`values` is (n, k). It gives an object's members, without the braces."""
        self._add(_MEMBERS, text, _encode_lines(values.ravel().tolist()))

    def _add(self, kind: int, text: bytes, column: bytes) -> None:
        self._lines += text, b"\n", column
        self._parts += kind, self._size, self._size + len(text) + 1
        self._size += len(text) + 1 + len(column)
        self._text_bytes += len(text)

    def render(self) -> list[bytes]:
        source = np.frombuffer(bytearray().join([*self._lines, bytes(_SLACK)]), np.uint8)
        parts = np.array(self._parts).reshape(-1, 3)
        size = self._size + self._text_bytes * len(self._listed)
        messages, ends = _render(source, self._keys, parts, self._listed, size)
        whole = messages.tobytes()
        return [whole[start:stop] for start, stop in pairwise(ends.tolist())]


@inlined
def _copy_line(source: Bytes, start: int, target: Bytes, to: int) -> int:
    """Returns its length, without the line break."""
    length = 0
    while True:
        word = load_word(source, start + length)
        store_word(target, to + length, word)
        differences = word ^ _NEWLINES
        breaks = (differences - _ONES) & ~differences & _HIGH_BITS  # the lowest marks the first
        if breaks:
            return int(length + trailing_zeros(breaks) // 8)
        length += 8


@inlined
def _write_members(
    source: Bytes, keys: Ints, listed: Ints, cursor: int, target: Bytes, end: int
) -> tuple[int, int]:
    """Returns where the column goes on, and where the message ends now."""
    for rank in range(len(listed)):
        kept, key = end, listed[rank]
        target[end] = _COMMA
        end += rank > 0
        end += _copy_line(source, keys[max(key, 0)], target, end)
        target[end] = _COLON
        length = _copy_line(source, cursor, target, end + 1)
        cursor += length + 1
        end = kept if key == NONE else end + 1 + length
    return cursor, end


@inlined
def _write(source: Bytes, keys: Ints, parts: Ints, listed: Ints, target: Bytes, ends: Ints) -> None:
    """A part is its kind, where its text lies, and how far its column has been read."""
    end = 0
    for row in range(len(listed)):
        for part in range(len(parts)):
            kind, cursor, kept = parts[part, 0], parts[part, 2], end
            end += _copy_line(source, parts[part, 1], target, end)
            if kind == _MEMBERS:
                parts[part, 2], end = _write_members(source, keys, listed[row], cursor, target, end)
            elif kind != _TEXT:
                length = _copy_line(source, cursor, target, end)
                parts[part, 2] += length + 1
                end = kept if kind == _OPTIONAL and source[cursor] == _NULL else end + length
        ends[row + 1] = end


@kernel
def _render(source: Bytes, count: int, parts: Ints, listed: Ints, size: int) -> tuple[Bytes, Ints]:
    """`source` begins with `count` keys. `size` is enough for all but the members' keys."""
    keys, spare = np.zeros(count + 2, np.int64), np.empty(parts[0, 1] + _SLACK, np.uint8)
    for key in range(count):
        keys[key + 1] = keys[key] + _copy_line(source, keys[key], spare, 0) + 1
    key_bytes = keys[1] + parts[0, 2]  # padding is written as the first key, and then dropped
    for own in listed.ravel():
        key_bytes += keys[own + 1] - keys[own] if own != NONE else 0
    maps = np.count_nonzero(parts[:, 0] == _MEMBERS)
    target = np.empty(size + maps * key_bytes + _SLACK, np.uint8)
    ends = np.zeros(len(listed) + 1, np.int64)
    _write(source, keys, parts, listed, target, ends)
    return target[: ends[-1]], ends
