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


def grown(table: NDArray[T], *shape: int) -> NDArray[T]:
    """A copy whose leading axes are padded with zeros to these lengths."""
    larger = np.zeros(shape + table.shape[len(shape) :], table.dtype)
    larger[tuple(slice(length) for length in table.shape)] = table
    return larger


def bounds_of(lengths: Ints | Bools) -> Ints:
    """Where each of these consecutive pieces starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=bounds[1:])
    return bounds
