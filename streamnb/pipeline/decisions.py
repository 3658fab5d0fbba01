"""From probabilities to an answer: which class to name, and whether to name any."""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, Singles
from streamnb.config import OutputSection
from streamnb.fields.values import scalar
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes


class Choices(NamedTuple):
    """For each row of a batch."""

    slots: Ints
    probabilities: Floats
    """NaN while fewer than two classes are known."""
    forced: Bools
    """Whether the class has reached a threshold of its own, and so is never withheld."""
    unfamiliar: Bools
    """Whether it is withheld for its familiarity, whatever its probability."""

    @property
    def confidences(self) -> Singles:
        """NaN where the probability has no say, which keeps the row out of the track record."""
        return np.where(self.forced | self.unfamiliar, np.nan, self.probabilities).astype(
            np.float32
        )


def classes_needed(output: OutputSection) -> int:
    """How many of the best classes it takes to choose and to publish; 0 for all."""
    if not output.top_k or not output.thresholds:
        return output.top_k
    reaching = math.ceil(1 / min(output.thresholds.values()))
    return max(output.top_k, reaching, len(output.thresholds) + 1)


def choose(scores: Scores, output: OutputSection, classes: Classes) -> Choices:
    slots, shares = scores.top[:, 0], scores.probabilities[:, 0]
    forced = np.zeros(len(slots), np.bool_)
    if output.thresholds:
        ranks, forced, found = _by_thresholds(scores, output, classes)
        rows = np.arange(len(slots))
        slots = np.where(found, scores.top[rows, ranks], NONE)
        shares = np.where(found, scores.probabilities[rows, ranks], np.nan)
    unfamiliar = (scores.familiarity < output.least_familiarity) & ~forced
    return Choices(slots, np.where(scores.rivals > 1, shares, np.nan), forced, unfamiliar)


def _by_thresholds(
    scores: Scores, output: OutputSection, classes: Classes
) -> tuple[Ints, Bools, Bools]:
    """The class that is furthest past its threshold, else the best of those that have none."""
    by_slot = np.full(len(classes) + 1, np.inf)
    for label, threshold in output.thresholds.items():
        by_slot[classes.slot_for(scalar(label) or "")] = threshold
    by_slot[NONE] = np.inf
    thresholds = by_slot[scores.top]
    excess = scores.probabilities / thresholds
    reached = (excess.max(axis=1) >= 1) & (scores.rivals > 1)
    free = np.isinf(thresholds) & (scores.top != NONE)
    ranks = np.where(reached, excess.argmax(axis=1), free.argmax(axis=1))
    return ranks, reached, reached | free.any(axis=1)


def answered(choices: Choices, output: OutputSection, thresholds: Floats | float) -> Bools:
    """`thresholds` are those that `target_precision` asks for at each row."""
    given: Bools = (choices.slots != NONE) & ~choices.unfamiliar
    if output.min_probability or output.target_precision:
        least = np.maximum(thresholds, output.min_probability or 0)
        given &= choices.forced | (choices.probabilities >= least)
    return given
