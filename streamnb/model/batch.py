"""Events in columns, as the model reads them. `n` is the number of rows."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
T = TypeVar("T", bound=np.generic)


def blocks(rows: int, width: int) -> list[slice]:
    """Runs of rows that are short enough to stay in the CPU's cache."""
    step = max(16_384 // max(width, 1), 16)
    return [slice(start, start + step) for start in range(0, rows, step)]


def bounds_of(lengths: Ints) -> Ints:
    """Where each of these consecutive pieces starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def _gather(bounds: Ints, pieces: Ints, elements: NDArray[T]) -> NDArray[T]:
    """The elements of these pieces, which ascend, laid end to end."""
    if len(pieces) == 0:
        return elements[:0]
    span = bounds[pieces[0] : pieces[-1] + 2]
    chosen = np.zeros(len(span) - 1, np.bool_)
    chosen[pieces - pieces[0]] = True
    return elements[span[0] : span[-1]][np.repeat(chosen, np.diff(span))]


def _rebound(bounds: Ints, pieces: Ints) -> Ints:
    return bounds_of(bounds[pieces + 1] - bounds[pieces])


class Numbers(NamedTuple):
    values: Floats
    """(n,) NaN where the value is missing."""

    def take(self, rows: Ints) -> "Numbers":
        return Numbers(self.values[rows])

    def split(self) -> tuple["Numbers", Ints]:
        """The same entries with a row for each, and the row that each came from."""
        return self, np.arange(len(self.values))


class Flags(NamedTuple):
    bounds: Ints
    """(n + 1,) Row i holds the entries from bounds[i] up to bounds[i + 1]."""
    cells: Ints
    """(entries,) Twice the position in the list, plus the value, 0 or 1."""
    counts: Floats

    def take(self, rows: Ints) -> "Flags":
        cells, counts = (
            _gather(self.bounds, rows, self.cells),
            _gather(self.bounds, rows, self.counts),
        )
        return Flags(_rebound(self.bounds, rows), cells, counts)

    def split(self) -> tuple["Flags", Ints]:
        return self._replace(bounds=np.arange(len(self.counts) + 1)), _owners(self.bounds)


class Tokens(NamedTuple):
    bounds: Ints
    """(n + 1,) Row i holds the entries from bounds[i] up to bounds[i + 1]."""
    spans: Ints
    """(entries + 1,) Entry j is the UTF-8 from text[spans[j]] up to text[spans[j + 1]]."""
    text: Bytes
    counts: Floats

    def take(self, rows: Ints) -> "Tokens":
        starts, ends = (_gather(self.bounds, rows, part) for part in (self.spans, self.spans[1:]))
        text = _gather(self.spans[self.bounds], rows, self.text)
        counts = _gather(self.bounds, rows, self.counts)
        return Tokens(_rebound(self.bounds, rows), bounds_of(ends - starts), text, counts)

    def split(self) -> tuple["Tokens", Ints]:
        return self._replace(bounds=np.arange(len(self.counts) + 1)), _owners(self.bounds)

    def token(self, entry: int) -> str:
        return self.text[self.spans[entry] : self.spans[entry + 1]].tobytes().decode()


def _owners(bounds: Ints) -> Ints:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


Column = Numbers | Flags | Tokens


@dataclass
class Batch:
    """Rows to score, to learn, or both, strictly in order. Every array has shape (n,)."""

    columns: dict[str, Column]
    score: Bools
    classes: Ints
    """The slot of each row's class. It matters only where the weight is not 0."""
    weights: Floats
    """Above 0 to learn the row, below 0 to take back what it once taught, 0 for neither."""
    times: Floats
    """Epoch seconds, or NaN. For a row that is taken back, its stamp: see `Clock.stamps`."""

    def take(self, rows: Ints) -> "Batch":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Batch(
            columns, self.score[rows], self.classes[rows], self.weights[rows], self.times[rows]
        )


class Plan(NamedTuple):
    """What every family's loop does with each row, and where it adds its result."""

    score: Bools
    classes: Ints
    signs: Ints
    """1 to learn, -1 to take back, 0 for neither."""
    gains: Floats
    """The signed weight, in the units of the tables."""
    scales: Floats
    """A stored count times this is its weight when the row is scored."""
    scores: Floats
    """(n, slots) Log scores; minus infinity for a class that holds nothing."""
    evidence: Ints

    @staticmethod
    def to_score(n: int, slots: int, scale: float) -> "Plan":
        classes, signs, evidence = np.zeros((3, n), np.int64)
        gains, scales, scores = np.zeros(n), np.full(n, scale), np.zeros((n, slots))
        return Plan(np.ones(n, np.bool_), classes, signs, gains, scales, scores, evidence)
