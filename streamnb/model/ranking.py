"""From log scores to the best classes and their probabilities."""

import numpy as np

from streamnb.jit import kernel
from streamnb.model.batch import Floats, Ints, blocks

NONE = -1
_LOWEST = np.finfo(np.float64).min


def best(scores: Floats, ranks: Ints, k: int) -> Ints:
    """(n, k) The slots of each row's best classes, best first, padded with NONE."""
    top = np.full((len(scores), k), NONE)
    _best(scores, ranks, top)
    return top


def probabilities(scores: Floats, temperatures: Floats, top: Ints) -> Floats:
    """(n, k) The tempered softmax over all classes, for those in `top`; 0 for padding."""
    shares = np.zeros(top.shape)
    for rows in blocks(*scores.shape):  # numpy's exp is vectorised, and numba's is not
        exponents = _exponents(scores[rows], temperatures[rows], top[rows])
        _normalise(np.exp(exponents, out=exponents), top[rows], shares[rows])
    return shares


@kernel
def _best(scores: Floats, ranks: Ints, top: Ints) -> None:
    k = top.shape[1]
    for i in range(len(scores)):
        found, least = 0, _LOWEST
        for c in range(scores.shape[1]):
            score, place = scores[i, c], found
            if score < least:
                continue
            while place:
                rival = top[i, place - 1]
                if score < scores[i, rival] or (
                    score == scores[i, rival] and ranks[c] > ranks[rival]
                ):
                    break
                if place < k:
                    top[i, place] = rival
                place -= 1
            if place < k:
                top[i, place] = c
                found = min(found + 1, k)
                least = scores[i, top[i, k - 1]] if found == k else least


@kernel
def _exponents(scores: Floats, temperatures: Floats, top: Ints) -> Floats:
    exponents = np.empty(scores.shape)
    for i in range(len(scores)):
        highest = 0.0 if top[i, 0] == NONE else scores[i, top[i, 0]]
        for c in range(scores.shape[1]):
            exponents[i, c] = (scores[i, c] - highest) / temperatures[i]
    return exponents


@kernel
def _normalise(terms: Floats, top: Ints, shares: Floats) -> None:
    for i in range(len(terms)):
        total = 0.0
        for c in range(terms.shape[1]):  # in order, so that empty slots cannot change the rounding
            total += terms[i, c]
        for place in range(top.shape[1]):
            if top[i, place] != NONE:
                shares[i, place] = terms[i, top[i, place]] / total
