"""`binary` and `bits`: p(value | c) = (k + α) / (n + 2α), for each position."""

import math

from streamnb.config import BinaryFeature, BitsFeature
from streamnb.jit import kernel
from streamnb.model.batch import Flags, Floats, Plan
from streamnb.model.family import State, grown
from streamnb.model.forgetting import shrink
from streamnb.model.sums import LEVELS, add, new_sums, weight_of


class Bernoulli:
    """`bits` pools its elements, so it is the case of one position with large counts."""

    def __init__(self, feature: BinaryFeature | BitsFeature) -> None:
        self._alpha = feature.alpha
        self._sums = new_sums(0, 0)  # (cell, class)

    @property
    def size(self) -> int:
        return len(self._sums) // 2

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def process(self, column: Flags, plan: Plan, start: int, stop: int) -> None:
        if plan.signs[start:stop].any():
            self._reserve(column, plan, start, stop)
        table, width = self._sums.reshape(-1, LEVELS), self._sums.shape[1]
        _process(table, width, self._alpha, column, plan, start, stop)

    def _reserve(self, column: Flags, plan: Plan, start: int, stop: int) -> None:
        cells = column.take(start + plan.signs[start:stop].nonzero()[0]).cells
        if len(cells) and cells.max() >= len(self._sums):
            self._sums = grown(self._sums, (int(cells.max()) | 1) + 1)

    def widen(self, width: int) -> None:
        self._sums = grown(self._sums, len(self._sums), width)

    def age(self, epochs: int) -> None:
        self._sums *= shrink(epochs)

    def state(self) -> State:
        return {"sums": self._sums.copy()}

    def load(self, state: State) -> None:
        self._sums = state["sums"]


@kernel
def _process(
    sums: Floats, width: int, alpha: float, column: Flags, plan: Plan, start: int, stop: int
) -> None:
    bounds, cells, counts = column
    score, classes, signs, gains, scales, scores, evidence = plan
    for i in range(start, stop):
        if score[i]:
            for j in range(bounds[i], bounds[i + 1]):
                same, other = cells[j] * width, (cells[j] ^ 1) * width
                evidence[i] += int(counts[j])
                for c in range(min(width, scores.shape[1])):
                    k = n = 0.0
                    if same < len(sums):
                        k = weight_of(sums, same + c) * scales[i]
                        n = k + weight_of(sums, other + c) * scales[i]
                    scores[i, c] += counts[j] * math.log((k + alpha) / (n + 2 * alpha))
        if signs[i]:
            for j in range(bounds[i], bounds[i + 1]):
                add(sums, cells[j] * width + classes[i], gains[i] * counts[j])
