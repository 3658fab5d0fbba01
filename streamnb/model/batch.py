"""What the model is given, and what it gives back. Every array has a row for each of n events."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, Singles, filled
from streamnb.compiled.references import by_reference

UNSTAMPED = np.inf


class Receipts(NamedTuple):
    """How each row was counted, which it takes to count it alike elsewhere or to take it back.

    In a batch, each part of a row that is to be learned may be left open, for the model to decide.
    """

    stamps: Floats
    """When it was learned, by the clock of forgetting. Open: UNSTAMPED."""
    serials: Ints
    """How many examples had been learned by then, with this one. Open: NONE."""
    portions: Floats
    """(features, n) How much of its weight each feature counted: below 1 for a long text, and 0
    for a stray number. Open: NaN."""

    @staticmethod
    def open(n: int, features: int) -> "Receipts":
        return Receipts(
            stamps=filled(n, UNSTAMPED, np.float64),
            serials=filled(n, NONE, np.int64),
            portions=filled((features, n), np.nan, np.float64),
        )

    def take(self, rows: Ints) -> "Receipts":
        return Receipts(self.stamps[rows], self.serials[rows], self.portions.take(rows, axis=1))


@dataclass(slots=True)
class Batch:
    """Rows to score, to learn, or both, strictly in order."""

    columns: dict[str, Column]
    scored: Bools
    """A row that is learned is always scored first, whatever this says."""
    labels: list[str]
    classes: Ints
    """Each row's index in `labels`, or NONE."""
    weights: Floats
    """Above 0 to learn the row, below 0 to take back what it once taught, 0 for neither."""
    times: Floats
    """Epoch seconds, or NaN."""
    receipts: Receipts | None = None
    """A row that is taken back needs its receipt, unless `origins` points to it."""
    origins: Ints | None = None
    """For a row that takes back an earlier one of this batch, that row. For others, their own."""


class Request(NamedTuple):
    """What to report of the rows that are scored."""

    listed: Bools
    """The rows for which to rank `top_k` classes. The others get two."""
    top_k: int
    """0 for all."""
    explained: Bools | None = None
    terms: int = 0
    """How many terms an explanation has at most."""
    distributions: bool = False


@by_reference
class Explanations(NamedTuple):
    """The heaviest terms of each row, heaviest first. Each array but `priors` is (n, terms)."""

    features: Ints
    """The feature's number, or NONE for padding."""
    entries: Ints
    """The entry of that feature's column."""
    weights: Floats
    priors: Floats
    """NaN for a row that has no explanation."""


@by_reference
class Scores(NamedTuple):
    """For each row, from the model as it stood just before that row."""

    top: Ints
    """(n, k) The slots of the most probable classes, best first, padded with NONE."""
    log_scores: Floats
    """(n, k) Their naive Bayes scores."""
    probabilities: Floats
    """(n, k)"""
    rivals: Ints
    """How many classes had a probability."""
    losses: Floats
    """The log loss against the row's label. NaN without one, or with fewer than two rivals."""
    distributions: Singles
    """(n, slots) Every log probability, if they were requested; else (0, slots)."""
    refined: Bools
    """Whether the blend decided, and not naive Bayes alone."""
    familiarity: Floats
    """The share of recent examples that looked no more familiar. NaN while there are too few."""
    ticks: Ints
    """As in `Plan`."""
    evidence: Ints
    examples: Ints
    known: Ints
    """(features, 1) Over all the rows: how many of each feature's tokens had been learned."""
    explanations: Explanations
    """It has no rows if none were requested."""
