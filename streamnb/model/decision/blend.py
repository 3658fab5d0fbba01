"""The blend: logits = Σ βₖ·viewₖ + bias + ln prior, learned by AdaGrad.

A *view* is one opinion of how well each class fits an event, apart from how common the class is.
Each β is at least 0, so a view that repeats another loses weight.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats, Singles, State, grown
from streamnb.compiled.jit import helper, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import dot

FOREST, LINEAR = "forest", "linear"

_RATE = 0.1  # a weight is near 1, and so can be found within a hundred examples
_BIAS_RATE = 0.025  # the prior does most of a bias's job
_DECAY = 0.9999  # of AdaGrad's sums, so that learning never quite stops
_STEEPEST = 16.0  # a record that every view gets utterly wrong moves the blend no more than this


@by_reference
class Blend(NamedTuple):
    weights: Floats
    """(2, views) Each view's weight, and its sum of squares."""
    rates: Floats
    biases: Floats
    """(2, width) The same for each class's bias."""

    @staticmethod
    def of(views: list[str], state: State | None, width: int) -> "Blend":
        """A view that is not stored starts from its default."""
        stored = state["views"] if state else {}
        counted = [view for view in views if view not in (FOREST, LINEAR)]
        # Two views suit one text. Many mostly repeat one another, and their steps add up.
        crowding = min(2 / max(len(counted), 1), 1.0)
        defaults = dict.fromkeys(counted, (0.7 * crowding**0.75, 0.0))
        # On a table, the linear model mostly repeats the others.
        defaults |= {FOREST: (0.7, 0.0), LINEAR: (0.25 if FOREST in views else 0.5, 0.0)}
        parts = np.array([stored.get(view, defaults[view]) for view in views]).reshape(-1, 2)
        rates = np.array([_RATE * (crowding**0.25 if view in counted else 1) for view in views])
        biases = grown(state["biases"], 2, width) if state else np.zeros((2, width))
        return Blend(parts.T.copy(), rates, biases)

    def widened(self, width: int) -> "Blend":
        return self._replace(biases=grown(self.biases, 2, width))

    def state(self, views: list[str]) -> State:
        parts = self.weights.T.tolist()
        return {"views": dict(zip(views, parts, strict=True)), "biases": self.biases.copy()}


@helper
def write_logits(blend: Blend, views: Singles, priors: Floats, logits: Floats) -> None:
    """`views` is (views, at least classes). A class that the last of them leaves out, stays out."""
    last, biases = views[len(views) - 1], blend.biases[0]
    for c in range(len(logits)):
        logits[c] = priors[c] + biases[c] if last[c] > -np.inf else -np.inf
    for k in range(len(views)):
        view, weight = views[k], max(blend.weights[0, k], 0.0)
        for c in range(len(logits)):
            logits[c] += weight * _finite(view[c])


@inlined
def _finite(value: np.float32) -> np.float32:
    return value if value > -np.inf else np.float32(0)


@inlined
def _step(
    parts: Floats, k: int, gradient: float, rate: float, least: float, steps: Singles
) -> None:
    square = gradient**2 - (1 - _DECAY) * parts[1, k]
    parts[1, k] += square
    step = max(rate * gradient / math.sqrt(1 + parts[1, k]), least - parts[0, k])
    parts[0, k] += step
    steps[0, k] += step
    steps[1, k] += square


@helper
def learn(
    blend: Blend, views: Singles, residuals: Floats, steps: tuple[Singles, Singles], finite: Singles
) -> None:
    """`residuals` say how far each class's probability fell short. `finite` is room for a view.

    What it adds to the weights and to the biases, it also adds to `steps`.
    """
    for k in range(len(views)):
        for c in range(len(finite)):
            finite[c] = _finite(views[k, c])
        gradient = min(max(dot(residuals, finite), -_STEEPEST), _STEEPEST)
        _step(blend.weights, k, gradient, blend.rates[k], 0.0, steps[0])
    for c in range(len(residuals)):
        _step(blend.biases, c, residuals[c], _BIAS_RATE, -np.inf, steps[1])


@inlined
def _undo(parts: Floats, steps: Singles) -> None:
    for k in range(parts.shape[1]):
        parts[0, k] = parts[0, k] - steps[0, k]
        parts[1, k] = max(parts[1, k] - steps[1, k], 0.0)


@helper
def take_back(blend: Blend, steps: tuple[Singles, Singles]) -> None:
    _undo(blend.weights, steps[0])
    _undo(blend.biases, steps[1])
