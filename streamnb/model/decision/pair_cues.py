"""Cues for two features together, which is what naive Bayes cannot see.

Each number, category or flag pairs with the next three, so the cost stays linear in the features.
"""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints
from streamnb.compiled.jit import in_place
from streamnb.model.bayes.tables.vocabulary import mix
from streamnb.model.decision.cues import Cues, append, key_for

_PARTNERS = 3
_CELLS_VALUE, _PRODUCT_VALUE = 0.5, 0.25
_CELLS, _PRODUCT = range(2)


class Offers(NamedTuple):
    """(features, rows) As in `Source`, for each feature that pairs."""

    cells: Hashes
    scores: Floats
    entries: Ints

    @staticmethod
    def none(features: int, rows: int) -> "Offers":
        shape = features, rows
        return Offers(np.zeros(shape, np.uint64), np.zeros(shape), np.empty(shape, np.int64))


def partners(salts: list[int]) -> Ints:
    """(pairs, 3) Two features, by their index in `salts`, and the pair's own salt."""
    n = len(salts)
    ends = ((a, (a + step) % n) for a in range(n) for step in range(1, _PARTNERS + 1))
    pairs = sorted({(a, b) if salts[a] < salts[b] else (b, a) for a, b in ends if a != b})
    return np.array([(a, b, salts[a] * 31 + salts[b]) for a, b in pairs], np.int64).reshape(-1, 3)


def room(pairs: Ints) -> int:
    return 2 * len(pairs) + 1


@in_place
def add(pairs: Ints, offers: Offers, cues: Cues) -> None:
    """Also adds a cue that every row has."""
    cells, scores, entries = offers
    for row in range(len(cues.ends)):
        append(cues, row, key_for(0, 0, np.uint64(1)), 1.0, NONE, NONE)
        for k in range(len(pairs)):
            a, b, salt = pairs[k, 0], pairs[k, 1], pairs[k, 2]
            if cells[a, row] and cells[b, row]:
                first, second = entries[a, row], entries[b, row]
                both = mix(mix(cells[a, row], np.uint64(salt)), cells[b, row])
                append(cues, row, key_for(salt, _CELLS, both), _CELLS_VALUE, first, second)
                product = _PRODUCT_VALUE * scores[a, row] * scores[b, row]
                if product:
                    append(cues, row, key_for(salt, _PRODUCT, np.uint64(0)), product, first, second)
