"""The kinds of array that the model works in. Throughout, `n` is the number of rows."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

State = dict[str, Any]
"""Arrays, plain JSON values and further such dictionaries. It shares nothing with its owner."""

NONE = -1
"""In place of a class or a row."""

T = TypeVar("T", bound=np.generic)


def filled(shape: int | tuple[int, ...], value: Any, kind: type[T]) -> NDArray[T]:
    """`np.full`, which takes three times as long for a few rows."""
    array = np.empty(shape, kind)
    array.fill(value)
    return array


def has_any(marks: Bools) -> bool:
    """`marks.any()`, which takes ten times as long for a few rows."""
    return b"\1" in marks.tobytes()


def has_all(marks: Bools) -> bool:
    return b"\0" not in marks.tobytes()


def grown(table: NDArray[T], *shape: int) -> NDArray[T]:
    """A copy whose leading axes are padded with zeros to these lengths."""
    larger = np.zeros(shape + table.shape[len(shape) :], table.dtype)
    larger[tuple(slice(length) for length in table.shape)] = table
    return larger


def bounds_of(lengths: Ints | Bools) -> Ints:
    """Where each of these consecutive pieces starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    bounds[1:] = lengths
    return np.add.accumulate(bounds, out=bounds)
