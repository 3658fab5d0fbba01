"""What a likelihood family supplies: how to count, and how to score."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from streamnb.compiled.arrays import Floats, Hashes, Singles, State
from streamnb.compiled.jit import helper, inlined
from streamnb.compiled.vector_math import largest, log
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

LEAST_PRODUCT = 1e-290
_SQUASH = 3.0  # nats, past which a gap says more of the density's tails than of the class
_WIDEST_GAP = 1e4
_LEAST_TYPICAL = 0.1  # so that one unseen value does not make all the others count for nothing


class Counts(NamedTuple):
    weights: Floats
    """(value, class)"""
    spell: Callable[[int], str]


class Moments(NamedTuple):
    """For each class."""

    weights: Floats
    means: Floats
    m2: Floats


class Family(Protocol):
    """The tables of one feature. They hold raw sums; smoothing is applied on reading."""

    grows_with: ClassVar[str | None]
    """What makes its tables larger, besides classes: "tokens", "positions" or nothing."""
    views: int
    shape: Shape

    def start(self, budget: int, width: int, state: State | None) -> None:
        """Take up stored tables, or make empty ones for `width` classes, within `budget` bytes."""

    def process(self, column: Any, plan: Plan, block: Block, trace: Trace) -> None:
        """For each row in turn: add ln p(value | class) to its scores, then learn it."""

    def identities(self, column: Any, first: int, last: int) -> Hashes:
        """For these entries. Those of a row that are equal make one term of an explanation."""

    def widen(self, width: int) -> None:
        """Make room for this many classes."""

    def age(self, epochs: int) -> None:
        """Restate the tables in the units of a later epoch: see `forgetting`."""

    def merge(self, source: int, target: int) -> None:
        """Move all that one class holds to another."""

    def summary(self, scale: float) -> Counts | Moments: ...

    def state(self) -> State: ...

    @property
    def size(self) -> int:
        """How many values the tables hold."""

    @property
    def nbytes(self) -> int: ...


@helper
def flush(product: Floats, logs: Floats) -> None:
    """Multiplying is far cheaper than a logarithm, so take one only before an underflow."""
    for c in range(len(logs)):
        logs[c] += log(product[c])
        product[c] = 1.0


@inlined
def add_to(scores: Floats, logs: Floats) -> None:
    for c in range(len(scores)):
        scores[c] += logs[c]


@helper
def write_view(view: Singles, logs: Floats, scores: Floats, length: float) -> None:
    """How far each class lies behind the best, squashed so that one feature's say is bounded."""
    for c in range(len(logs)):
        logs[c] = logs[c] if scores[c] > -np.inf else -np.inf
    best = largest(logs)
    unit = 1 / (_SQUASH * math.sqrt(max(length, 1.0)))
    for c in range(len(logs)):
        gap = (best - logs[c]) * unit
        view[c] = -_SQUASH * log(1 + (gap if gap < _WIDEST_GAP else _WIDEST_GAP))


@inlined
def typicality_of(share: float) -> float:
    """From how well a value fits, between 0 and 1, to its term in `Block.typicality`."""
    return math.log(_LEAST_TYPICAL + (1 - _LEAST_TYPICAL) * share)
