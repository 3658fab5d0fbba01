"""Many JSON texts of one shape, put together a column at a time.

Building a dictionary for each message would cost more than all of the model's work. Here msgspec
spells each column of values in one call, and a compiled loop lays the pieces end to end.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.events.utf8 import copy
from streamnb.jit import kernel
from streamnb.model.arrays import Bytes, Ints

NOTHING = 0
"""The empty piece."""

_NEWLINE = 10
_encode_lines = msgspec.json.Encoder().encode_lines


class Template:
    """Pieces are known by number. None holds a line break, since JSON escapes those."""

    def __init__(self) -> None:
        self._lines, self._count = [b"\n"], 1

    def text(self, text: str) -> int:
        self._lines.append(text.encode() + b"\n")
        self._count += 1
        return self._count - 1

    def json(self, values: Sequence[object]) -> Ints:
        """A piece for each value."""
        self._lines.append(_encode_lines(values))
        self._count += len(values)
        return np.arange(self._count - len(values), self._count)

    def render(self, n: int, parts: Sequence[str | Ints]) -> list[bytes]:
        """A part is text for all n rows, a piece for each, or (n, several) pieces."""
        columns = [self.text(p) if isinstance(p, str) else p.reshape(n, -1) for p in parts]
        widths = [1 if isinstance(column, int) else column.shape[1] for column in columns]
        pieces, start = np.empty((n, sum(widths)), np.uint32), 0
        for column, width in zip(columns, widths, strict=True):
            pieces[:, start : start + width] = column
            start += width
        source = np.frombuffer(bytearray().join(self._lines), np.uint8)
        starts = np.append(0, np.flatnonzero(source == _NEWLINE) + 1)
        return _concatenate(source, starts, pieces).tobytes().split(b"\n")


@kernel
def _concatenate(source: Bytes, starts: Ints, pieces: NDArray[np.uint32]) -> Bytes:
    """A line for each row of pieces."""
    size = len(pieces)
    for piece in pieces.ravel():
        size += starts[piece + 1] - 1 - starts[piece]
    lines, end = np.empty(size, np.uint8), 0
    for row in range(len(pieces)):
        for column in range(pieces.shape[1]):
            piece = pieces[row, column]
            end = copy(source, starts[piece], starts[piece + 1] - 1, lines, end)
        lines[end] = _NEWLINE
        end += 1
    return lines[: size - 1]
