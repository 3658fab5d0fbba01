"""Familiarity: how an event's score ranks among those of the labelled examples, at first sight.

The score is high where one class stands out, and the event's values are typical.
"""

import math

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Singles
from streamnb.compiled.jit import helper, reduction
from streamnb.compiled.vector_math import largest
from streamnb.model.decision.horizon import span_for

BINS = 512
"""Of the histogram of scores. Near its 5% quantile, one holds about 0.3% of the examples."""
FEWEST = 20  # examples, of which the least familiar is then 5%

_LEAD_POWER = 2.0  # from 1 to 4 it tells foreign text about equally well
_SCALE, _LOWEST, _HIGHEST = 4.0, -3.0, 1.7  # bins are even in asinh(score / 4), from -40 to 10
_SPANS = 1.5  # of the horizon: a tail takes more examples to measure than a mean does


@helper
def bin_of(logits: Floats, temperature: float, typicality: float) -> int:
    """The best class's lead over the mean tells foreign input better than its probability does."""
    classes, summed = 0, 0.0
    for c in range(len(logits)):
        classes += logits[c] > -np.inf
        summed += logits[c] if logits[c] > -np.inf else 0.0
    lead = (largest(logits) - summed / classes) / temperature if classes else 0.0
    score = _LEAD_POWER * math.log1p(max(lead, 0.0)) + typicality
    place = (math.asinh(score / _SCALE) - _LOWEST) / (_HIGHEST - _LOWEST)
    return int(min(max(place * BINS, 0), BINS - 1))


@helper
def count(histogram: Singles, bin: int, weight: float, age: float, classes: int) -> None:
    """Add an example `age` ticks behind the latest, or with a negative weight take it out.

    An age below 0 makes it the latest. An event with no evidence has no bin, and is left out.
    """
    left = math.exp(-abs(age) / (_SPANS * span_for(classes)))
    for k in range(BINS if age < 0 else 0):
        histogram[k] = histogram[k] * np.float32(left) if histogram[k] > 1e-30 else np.float32(0)
    if bin != NONE:
        histogram[bin] = max(histogram[bin] + weight * (left if age > 0 else 1.0), 0.0)


@reduction
def _sum(weights: Singles) -> float:
    result = np.float32(0)
    for k in range(len(weights)):
        result += weights[k]
    return float(result)


@helper
def rank_of(histogram: Singles, bin: int) -> float:
    """Equals count as less familiar, or a score that half the events share would be withheld."""
    if bin == NONE:
        return 0.0
    below, above = _sum(histogram[: bin + 1]), _sum(histogram[bin + 1 :])
    return below / (below + above) if above else 1.0
