"""A feature's values for every row of a batch, as its family reads them.

A row holds *entries*: its tokens, its flags, its one number or its one vector.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bytes, Floats, Ints, Singles, T, bounds_of
from streamnb.compiled.jit import kernel
from streamnb.compiled.ragged import Ragged, copy
from streamnb.compiled.references import by_reference


class Numbers(NamedTuple):
    values: Floats
    """(n,) NaN where the value is missing."""

    @property
    def bounds(self) -> Ints:
        return np.arange(len(self.values) + 1)

    def take(self, rows: Ints) -> "Numbers":
        return Numbers(self.values[rows])

    @staticmethod
    def stacked(parts: Sequence["Numbers"]) -> "Numbers":
        return Numbers(np.concatenate([part.values for part in parts]))


class Vectors(NamedTuple):
    values: Singles
    """(n, dimensions) Each row has a norm of 1, or is all zero where the value is missing.
    If every value is missing, there may be no dimensions."""

    @property
    def bounds(self) -> Ints:
        return np.arange(len(self.values) + 1)

    def take(self, rows: Ints) -> "Vectors":
        return Vectors(self.values[rows])

    @staticmethod
    def stacked(parts: Sequence["Vectors"]) -> "Vectors":
        lengths = np.concatenate([np.full(len(values), values.shape[1]) for (values,) in parts])
        return Vectors.of_lengths(lengths, np.concatenate([values.ravel() for (values,) in parts]))

    @staticmethod
    def of_lengths(lengths: Ints, numbers: Singles) -> "Vectors":
        """From rows laid end to end. One of another length than most becomes missing.

        Events that wait for their labels can differ so, if they came before any vector was learned.
        """
        dimensions = np.bincount(lengths[lengths > 0], minlength=1).argmax()
        fitting = lengths == dimensions
        values = np.zeros((len(lengths), dimensions), np.float32)
        values[fitting] = numbers[fitting.repeat(lengths)].reshape(fitting.sum(), dimensions)
        return Vectors(values)


@by_reference
class Flags(NamedTuple):
    bounds: Ints
    """(n + 1,) Row i holds the entries from bounds[i] up to bounds[i + 1]."""
    cells: Ints
    """(entries,) Twice the position in the list, plus the value, 0 or 1."""
    counts: Floats

    def take(self, rows: Ints) -> "Flags":
        bounds, cells = _gather(self.bounds, rows, self.cells)
        _, counts = _gather(self.bounds, rows, self.counts)
        return Flags(bounds, cells, counts)

    @staticmethod
    def stacked(parts: Sequence["Flags"]) -> "Flags":
        bounds, cells, counts = zip(*parts, strict=True)
        return Flags(_chained(bounds), np.concatenate(cells), np.concatenate(counts))


@by_reference
class Tokens(NamedTuple):
    bounds: Ints
    """(n + 1,) Row i holds the entries from bounds[i] up to bounds[i + 1]."""
    spans: Ints
    """(entries + 1,) Entry j is the UTF-8 from text[spans[j]] up to text[spans[j + 1]]."""
    text: Bytes
    counts: Floats

    def take(self, rows: Ints) -> "Tokens":
        return Tokens(*_take_tokens(self.bounds, self.spans, self.text, self.counts, rows))

    @staticmethod
    def stacked(parts: Sequence["Tokens"]) -> "Tokens":
        bounds, spans, texts, counts = zip(*parts, strict=True)
        return Tokens(
            _chained(bounds), _chained(spans), np.concatenate(texts), np.concatenate(counts)
        )

    def spell(self, entries: Ints) -> list[str]:
        tokens = Ragged(*_gather(self.spans, entries, self.text))
        return [token.decode() for token in tokens.rows()]


Column = Numbers | Vectors | Flags | Tokens


def _chained(bounds: Sequence[Ints]) -> Ints:
    return bounds_of(np.concatenate([each[1:] - each[:-1] for each in bounds]))


@kernel
def _gather(bounds: Ints, pieces: Ints, elements: NDArray[T]) -> tuple[Ints, NDArray[T]]:
    """The bounds and the elements of these pieces, laid end to end."""
    ends = np.zeros(len(pieces) + 1, np.int64)
    for k in range(len(pieces)):
        ends[k + 1] = ends[k] + bounds[pieces[k] + 1] - bounds[pieces[k]]
    gathered = np.empty(ends[-1], elements.dtype)
    for k in range(len(pieces)):
        copy(elements, bounds[pieces[k]], bounds[pieces[k] + 1], gathered, ends[k])
    return ends, gathered


@kernel
def _take_tokens(
    bounds: Ints, spans: Ints, text: Bytes, counts: Floats, rows: Ints
) -> tuple[Ints, Ints, Bytes, Floats]:
    """Its cost follows the rows that are taken, since each tenant takes a few of one batch."""
    taken_bounds, taken_counts = _gather(bounds, rows, counts)
    taken_spans = np.zeros(len(taken_counts) + 1, np.int64)
    for k in range(len(rows)):
        first, target = bounds[rows[k]], taken_bounds[k]
        shift = taken_spans[target] - spans[first]
        for step in range(1, taken_bounds[k + 1] - target + 1):
            taken_spans[target + step] = spans[first + step] + shift
    taken_text = np.empty(taken_spans[-1], np.uint8)
    for k in range(len(rows)):
        start, stop = spans[bounds[rows[k]]], spans[bounds[rows[k] + 1]]
        copy(text, start, stop, taken_text, taken_spans[taken_bounds[k]])
    return taken_bounds, taken_spans, taken_text, taken_counts
