"""From log scores to the best classes and their probabilities."""

import math

import numpy as np

from streamnb.jit import kernel
from streamnb.model.batch import Floats, Ints

NONE = -1


def best(scores: Floats, ranks: Ints, k: int) -> Ints:
    """(n, k) The slots of each row's best classes, best first, padded with NONE."""
    top = np.full((len(scores), k), NONE)
    _best(scores, ranks, top)
    return top


def probabilities(scores: Floats, temperatures: Floats, top: Ints) -> Floats:
    """(n, k) The tempered softmax over all classes, for those in `top`; 0 for padding."""
    shares = np.zeros(top.shape)
    _softmax(scores, temperatures, top, shares)
    return shares


@kernel
def _best(scores: Floats, ranks: Ints, top: Ints) -> None:
    k = top.shape[1]
    for i in range(len(scores)):
        found = 0
        for c in range(scores.shape[1]):
            score, place = scores[i, c], found
            if score == -np.inf:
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


@kernel
def _softmax(scores: Floats, temperatures: Floats, top: Ints, shares: Floats) -> None:
    terms = np.empty(scores.shape[1])
    for i in range(len(scores)):
        if top[i, 0] == NONE:
            continue
        total = 0.0
        for c in range(len(terms)):
            terms[c] = math.exp((scores[i, c] - scores[i, top[i, 0]]) / temperatures[i])
            total += terms[c]
        for place in range(top.shape[1]):
            if top[i, place] != NONE:
                shares[i, place] = terms[top[i, place]] / total
