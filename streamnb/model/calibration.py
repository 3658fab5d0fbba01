"""Temperature scaling, learned online: use whichever of 29 temperatures has lost least lately."""

import math

import numpy as np

from streamnb.jit import inlined, kernel
from streamnb.model.batch import Bools, Floats, Ints, Singles, blocks

STEPS = 3  # temperatures per doubling
TEMPERATURES = 2.0 ** (np.arange(-STEPS, 29 - STEPS) / STEPS)
RAW = STEPS  # the index of temperature 1
LOSS_CAP = 20.0
DECAY = 0.999
_NEGLIGIBLE = 1e-30  # a floor that keeps the squares away from slow, subnormal numbers


def gaps_of(scores: Floats, rows: Ints) -> Singles:
    """These rows' log scores less the best of each, which is all that a loss depends on."""
    gaps = np.empty((len(rows), scores.shape[1]), np.float32)
    _gaps(scores, rows, gaps)
    return gaps


def losses_of(gaps: Singles, classes: Ints) -> Singles:
    """(n, 29) The log loss at each temperature. NaN where no probability was given."""
    losses = np.empty((len(gaps), len(TEMPERATURES)), np.float32)
    for rows in blocks(len(gaps), max(gaps.shape[1], len(TEMPERATURES))):
        # Halving the temperature squares a term of the softmax, so only the hottest need an exp.
        exponents = _exponents(gaps[rows], TEMPERATURES[: -STEPS - 1 : -1].copy())
        totals = _totals(np.exp(exponents, out=exponents), len(TEMPERATURES))
        _losses(gaps[rows], classes[rows], TEMPERATURES, np.log(totals, out=totals), losses[rows])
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
def _gaps(scores: Floats, rows: Ints, gaps: Singles) -> None:
    for i in range(len(rows)):
        row, top = rows[i], -np.inf
        for c in range(scores.shape[1]):
            top = max(top, scores[row, c])
        for c in range(scores.shape[1]):
            gaps[i, c] = max(scores[row, c] - top, -1e30) if scores[row, c] > -np.inf else -np.inf


@kernel
def _exponents(gaps: Singles, temperatures: Floats) -> Floats:
    """(temperature, class, row): the rows lie side by side, for the CPU's vector units."""
    exponents = np.empty((len(temperatures), gaps.shape[1], len(gaps)))
    for t in range(len(temperatures)):
        inverse = 1.0 / temperatures[t]
        for c in range(gaps.shape[1]):
            for i in range(len(gaps)):
                exponents[t, c, i] = max(gaps[i, c] * inverse, math.log(_NEGLIGIBLE))
    return exponents


@kernel
def _totals(terms: Floats, temperatures: int) -> Floats:
    """(temperature, row): the softmax's denominators, from its terms at the hottest few."""
    totals = np.zeros((temperatures, terms.shape[2]))
    for step in range(STEPS):
        for c in range(terms.shape[1]):
            term = terms[step, c]
            for t in range(temperatures - 1 - step, -1, -STEPS):
                total = totals[t]
                for i in range(len(term)):
                    total[i] += term[i]
                    term[i] = max(term[i] * term[i], _NEGLIGIBLE)
    return totals


@kernel
def _losses(
    gaps: Singles, classes: Ints, temperatures: Floats, log_totals: Floats, losses: Singles
) -> None:
    for i in range(len(gaps)):
        known, gap = 0, gaps[i, classes[i]]
        for c in range(gaps.shape[1]):
            known += gaps[i, c] > -np.inf
        for t in range(len(temperatures)):
            loss = min(log_totals[t, i] - gap / temperatures[t], LOSS_CAP)
            losses[i, t] = loss if known > 1 else np.nan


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
