"""Temperature scaling, learned online: use whichever of 29 temperatures has lost least lately."""

import math

import numpy as np

from streamnb.jit import inlined, kernel
from streamnb.model.batch import Bools, Floats, Ints, Singles

STEPS = 3  # temperatures per doubling
TEMPERATURES = 2.0 ** (np.arange(-STEPS, 29 - STEPS) / STEPS)
RAW = STEPS  # the index of temperature 1
LOSS_CAP = 20.0
DECAY = 0.999
_NEGLIGIBLE = 1e-30  # a floor that keeps the squares away from slow, subnormal numbers


def gaps_of(scores: Floats) -> Singles:
    """Log scores less the best of their row, which is all that a loss depends on."""
    gaps = np.empty(scores.shape, np.float32)
    _gaps(scores, gaps)
    return gaps


def losses_of(gaps: Singles, classes: Ints) -> Singles:
    """(n, 29) The log loss at each temperature. NaN where no probability was given."""
    losses = np.full((len(gaps), len(TEMPERATURES)), np.nan, np.float32)
    _losses(gaps, classes, TEMPERATURES, losses)
    return losses


class Calibrator:
    def __init__(self, totals: Floats | None = None) -> None:
        self.totals = np.zeros(len(TEMPERATURES)) if totals is None else totals

    @property
    def temperature(self) -> float:
        return float(TEMPERATURES[_choose(self.totals)])

    def fold(self, losses: Singles, counted: Bools) -> Ints:
        """Learn from n rows. Returns the index of the best temperature before each, and after."""
        choices = np.empty(len(losses) + 1, np.int64)
        _fold(self.totals, losses, counted, choices)
        return choices


@kernel
def _gaps(scores: Floats, gaps: Singles) -> None:
    for i in range(len(scores)):
        top = -np.inf
        for c in range(scores.shape[1]):
            top = max(top, scores[i, c])
        for c in range(scores.shape[1]):
            gaps[i, c] = max(scores[i, c] - top, -1e30) if scores[i, c] > -np.inf else -np.inf


@kernel
def _losses(gaps: Singles, classes: Ints, temperatures: Floats, losses: Singles) -> None:
    """Halving the temperature squares a term of the softmax, so only the hottest need an exp."""
    last = len(temperatures) - 1
    terms = np.empty((STEPS, gaps.shape[1]))
    for i in range(len(gaps)):
        known = 0
        for c in range(gaps.shape[1]):
            if gaps[i, c] > -np.inf:
                for step in range(STEPS):
                    terms[step, known] = math.exp(gaps[i, c] / temperatures[last - step])
                known += 1
        for t in range(last if known > 1 else -1, -1, -1):
            step, total = (last - t) % STEPS, 0.0
            for c in range(known):
                total += terms[step, c]
            for c in range(known):
                terms[step, c] = max(terms[step, c], _NEGLIGIBLE) ** 2
            losses[i, t] = min(math.log(total) - gaps[i, classes[i]] / temperatures[t], LOSS_CAP)


@inlined
def _choose(totals: Floats) -> int:
    choice = RAW
    for t in range(len(totals)):
        if totals[t] < totals[choice]:
            choice = t
    return choice


@kernel
def _fold(totals: Floats, losses: Singles, counted: Bools, choices: Ints) -> None:
    choices[0] = _choose(totals)
    for i in range(len(losses)):
        if counted[i] and not math.isnan(losses[i, 0]):
            for t in range(len(totals)):
                totals[t] = totals[t] * DECAY + losses[i, t]
        choices[i + 1] = _choose(totals)
