"""Which fields of a wide table say most about the label, by a measure far cheaper than a trial."""

import math

import numpy as np

from streamnb.compiled.arrays import Floats, Ints
from streamnb.infer.choice import Options
from streamnb.infer.examples import Examples
from streamnb.infer.fields import Field, floats_in

_BINS = 16


def most_telling(
    fields: dict[str, Field], features: dict[str, Options], examples: Examples, count: int
) -> set[str]:
    if len(features) <= count:
        return set(features)
    merits = {name: _merit(fields[name], options, examples) for name, options in features.items()}
    return set(sorted(merits, key=merits.__getitem__, reverse=True)[:count])


def _merit(field: Field, options: Options, examples: Examples) -> float:
    """Pearson's chi-squared of values against classes, less what chance would give."""
    if options["type"] == "number":
        values = _binned(floats_in(field.numbers[0], examples.rows))
    elif options["type"] in ("category", "binary"):
        values = field.codes(examples.rows)
    else:
        return math.inf  # texts and lists have no such table, and are seldom many
    value, label, counts = examples.crossed(values)
    totals, sizes = np.bincount(values), examples.sizes
    chi_squared = len(values) * ((counts**2 / (totals[value] * sizes[label])).sum() - 1)
    return float(chi_squared - (np.count_nonzero(totals) - 1) * (len(sizes) - 1))


def _binned(numbers: Floats) -> Ints:
    """Values that repeat may be codes, so each of those has a bin to itself."""
    distinct, places = np.unique(numbers, return_inverse=True)
    return places if 4 * len(distinct) <= len(numbers) else places * _BINS // len(distinct)
