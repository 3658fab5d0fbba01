"""Whether a field holds embeddings: long lists of numbers, all of one length."""

from collections import Counter

import numpy as np

from streamnb.fields.vectors import unit_vector
from streamnb.infer import refusals
from streamnb.infer.choice import Choice
from streamnb.infer.examples import Labels
from streamnb.infer.fields import Field

# A shorter list is more likely a few measurements, whose size matters as much as their direction.
_LEAST_DIMENSIONS = 16
# An embedding has about as many numbers below zero as above. Flags, counts and ids have none.
_LEAST_NEGATIVE = 0.1


def as_embedding(field: Field, labels: Labels) -> Choice | None:
    probed = field.probe.read(_length)[0]
    if 2 * len(probed) <= len(field.probe.cells):
        return None
    [(dimensions, _)] = Counter(probed.values()).most_common(1)
    if dimensions < _LEAST_DIMENSIONS or _negative_share(field, probed) < _LEAST_NEGATIVE:
        return None
    lengths, refused = field.read(_length)
    refused += [row for row, length in lengths.items() if length != dimensions]
    if not refusals.is_dirt(len(refused), len(field.cells)):
        return None
    what = f"embeddings of {dimensions:,} numbers" + refusals.note(field, sorted(refused))
    options = {"type": "vector", "dimensions": dimensions}
    return Choice(what, options, refusals.spares_each_class(refused, labels))


def _length(cell: object) -> int | None:
    vector = unit_vector(cell)
    return None if vector is None else len(vector)


def _negative_share(field: Field, lengths: dict[int, int]) -> float:
    """Among the numbers of the rows that have these lengths."""
    vectors = [vector for row in lengths if (vector := unit_vector(field.cells[row])) is not None]
    return float(np.mean(np.concatenate(vectors) < 0))
