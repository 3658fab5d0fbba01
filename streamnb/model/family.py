"""What a likelihood family supplies: how to count, and how to score."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamnb.model.batch import Plan

State = dict[str, Any]
"""Arrays, plain JSON values and further such dictionaries. It shares nothing with its owner."""

T = TypeVar("T", bound=np.generic)


class Family(Protocol):
    """The tables of one feature. They hold raw sums; smoothing is applied on reading."""

    def process(self, column: Any, plan: Plan, start: int, stop: int) -> None:
        """For each row in turn: add ln p(value | class) to its scores, then learn it."""

    def widen(self, width: int) -> None:
        """Make room for this many classes."""

    def age(self, epochs: int) -> None:
        """Restate the tables in the units of a later epoch: see `forgetting`."""

    def state(self) -> State: ...

    def load(self, state: State) -> None: ...

    @property
    def size(self) -> int:
        """How many values have a place in the tables."""

    @property
    def nbytes(self) -> int: ...


def grown(table: NDArray[T], *shape: int) -> NDArray[T]:
    """A copy whose leading axes are padded with zeros to these lengths."""
    larger = np.zeros(shape + table.shape[len(shape) :], table.dtype)
    larger[tuple(slice(length) for length in table.shape)] = table
    return larger
