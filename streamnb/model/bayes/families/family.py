"""What a likelihood family supplies: how to count, how to score, and what cues to give."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from streamnb.compiled.arrays import Floats, Hashes, Ints, Singles, State
from streamnb.compiled.jit import inlined
from streamnb.compiled.vector_math import largest, log
from streamnb.model.decision.cues import Cues, Source
from streamnb.model.plan import Block, Plan, Trace

LEAST_PRODUCT = 1e-290
_SQUASH = 3.0
_WIDEST_GAP = 1e4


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
    pairs: bool
    """Whether it has a single value, which can make a cue together with another feature's."""

    def start(self, budget: int, width: int, state: State | None) -> None:
        """Take up stored tables, or make empty ones for `width` classes, within `budget` bytes."""

    def process(self, column: Any, plan: Plan, block: Block, trace: Trace) -> None:
        """For each row in turn: add ln p(value | class) to its scores, then learn it."""

    def room_for_cues(self, column: Any, block: Block) -> Ints | int:
        """The most cues that each row can give."""

    def add_cues(self, column: Any, cues: Cues, source: Source) -> None: ...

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


@inlined
def flush(product: Floats, logs: Floats) -> None:
    """Multiplying is far cheaper than a logarithm, so take one only before an underflow."""
    for c in range(len(logs)):
        logs[c] += log(product[c])
        product[c] = 1.0


@inlined
def add_to(scores: Floats, logs: Floats) -> None:
    for c in range(len(scores)):
        scores[c] += logs[c]


@inlined
def write_view(view: Singles, logs: Floats, scores: Floats, length: float) -> None:
    """How far each class lies behind the best, squashed so that one feature's say is bounded."""
    for c in range(len(logs)):
        logs[c] = logs[c] if scores[c] > -np.inf else -np.inf
    best = largest(logs)
    unit = 1 / (_SQUASH * math.sqrt(max(length, 1.0)))
    for c in range(len(logs)):
        gap = (best - logs[c]) * unit
        view[c] = -_SQUASH * log(1 + (gap if gap < _WIDEST_GAP else _WIDEST_GAP))
