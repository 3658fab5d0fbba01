"""Holding each label against the prediction that was made for its event."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, Singles
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes
from streamnb.model.quality import Verdicts
from streamnb.pipeline import forecasts
from streamnb.pipeline.batching import Late
from streamnb.pipeline.decisions import Choices
from streamnb.pipeline.forecasts import Forecasts


class Judged(NamedTuple):
    """The rows of a batch that have a label to judge by."""

    rows: Ints
    verdicts: Verdicts
    sources: Ints
    """The row of this batch that made each prediction, or NONE for one that was kept."""
    distributions: Singles
    """(rows, slots) The log probabilities that were given, if the scores have them all."""

    def with_answers(self, answered: Bools) -> "Judged":
        """Whether a row of this batch abstains can depend on the verdicts before it."""
        given = np.where(self.sources == NONE, self.verdicts.answered, answered[self.sources])
        return self._replace(verdicts=self.verdicts._replace(answered=given))


_NO_INTS, _NO_BOOLS = np.zeros(0, np.int64), np.zeros(0, np.bool_)
_NO_SINGLES = np.zeros(0, np.float32)
_NO_VERDICTS = Verdicts(
    actual=_NO_INTS,
    signs=_NO_INTS,
    choices=_NO_INTS,
    answered=_NO_BOOLS,
    confidences=_NO_SINGLES,
    losses=_NO_SINGLES,
    confirmed=_NO_BOOLS,
    times=np.zeros(0),
)


def judge(
    scores: Scores,
    choices: Choices,
    slots: Ints,
    signs: Ints,
    times: Floats,
    late: Late | None,
    classes: Classes,
) -> Judged:
    """A row is judged by its own scores, unless it is late and its event has a forecast."""
    rows = signs.nonzero()[0]
    if len(rows) == 0:
        return Judged(rows, _NO_VERDICTS, rows, scores.distributions[:0])
    verdicts = Verdicts(
        actual=slots[rows],
        signs=signs[rows],
        choices=choices.slots[rows],
        answered=np.zeros(len(rows), np.bool_),
        confidences=choices.confidences[rows],
        losses=scores.losses[rows].astype(np.float32),
        confirmed=np.zeros(len(rows), np.bool_),
        times=times[rows],
    )
    whole = len(scores.distributions) > 0
    distributions = scores.distributions[rows if whole else rows[:0]]
    sources = rows.copy()
    if late is not None:
        verdicts.confirmed[rows.searchsorted(late.rows)] = late.confirmed
    for theirs, origins, made in _earlier(scores, choices, late, classes) if late else ():
        own = rows.searchsorted(theirs)
        sources[own] = origins
        verdicts.choices[own] = made.choices
        verdicts.answered[own] = made.answered
        verdicts.confidences[own] = made.confidences
        verdicts.losses[own] = made.losses(verdicts.actual[own])
        if whole:
            distributions[own] = made.distributions(distributions.shape[1])
    return Judged(rows, verdicts, sources, distributions)


def _earlier(
    scores: Scores, choices: Choices, late: Late, classes: Classes
) -> Iterator[tuple[Ints, Ints | int, Forecasts]]:
    """Rows with a late label, the rows that made their forecasts, and those."""
    if (fresh := late.sources != NONE).any():
        sources = late.sources[fresh]
        yield late.rows[fresh], sources, Forecasts.of(scores, choices, choices.forced, sources)
    for indices, made in forecasts.decode(late.forecasts, classes):
        yield late.rows[indices], NONE, made
