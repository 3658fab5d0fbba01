"""How good the probabilities are, from histograms: their calibration, and what thresholds give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Floats, Ints, Singles, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.model.quality import Verdicts

CONFIDENCE_BINS = 15
PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
_LEAST_ANSWERS = 10  # fewer reach any precision by luck
_CURVE_POINTS = 200

# A probability's bin is the leading bits of -ln p as a float32, so finding it takes no arithmetic.
# That gives 128 bins for each doubling, the most probable first, and keeps 0.999 apart from
# 0.999999. Examples in one bin count as tied.
_DROPPED_BITS = 16
_FIRST, _END = (np.array([2.0**-50, 2.0**10], np.float32).view(np.int32) >> _DROPPED_BITS).tolist()
_BINS = _END - _FIRST
_EDGES = (np.arange(_FIRST, _END + 1, dtype=np.int32) << _DROPPED_BITS).view(np.float32)
_THRESHOLDS = np.exp(-_EDGES[1:].astype(np.float64))  # the least probability in each bin
_MIDDLES = np.exp(-(_EDGES[:-1] + _EDGES[1:]).astype(np.float64) / 2)
_TILE = 16  # classes whose histograms stay in the CPU's cache together

_Counts = NDArray[np.int64] | NDArray[np.int32]


class Reliability:
    """Probabilities against how often they came true."""

    def __init__(self, bins: int = CONFIDENCE_BINS) -> None:
        self._sums = np.zeros((bins, 3))  # examples, confidence, right

    def add(self, confidence: Floats, examples: Ints, right: Ints) -> None:
        """Each confidence was given to so many examples, and was right for so many of them."""
        bins = np.minimum((confidence * len(self._sums)).astype(np.int64), len(self._sums) - 1)
        np.add.at(self._sums, bins, np.column_stack([examples, examples * confidence, right]))

    def error(self, from_bin: int = 0) -> float | None:
        examples, confidence, right = self._sums[from_bin:].T
        return float(np.abs(confidence - right).sum() / examples.sum()) if examples.any() else None

    def bins(self) -> list[dict[str, float]]:
        return [
            {"examples": int(n), "confidence": confidence / n, "accuracy": right / n}
            for n, confidence, right in self._sums.tolist()
            if n > 0
        ]


class Coverage:
    """What share of the examples each `output.min_probability` answers, and how precisely.

    As with `output.target_precision`, the precision is that of the answers which the probability
    decides. Those by a class's own threshold only add to the coverage.
    """

    def __init__(self) -> None:
        self._choices, self._right = np.zeros((2, 1, _BINS), np.int64)
        self._by_threshold = 0

    def add(self, verdicts: Verdicts, signs: Ints) -> None:
        overruled = np.isnan(verdicts.confidences)
        self._by_threshold += int(signs[overruled & verdicts.answered].sum())
        confidences = np.nan_to_num(verdicts.confidences.astype(np.float64)).clip(1e-300)
        bits = np.log(confidences)[:, None].astype(np.float32).view(np.int32)
        hits = np.where(verdicts.choices == verdicts.actual, 0, NONE)
        _count(bits, hits, signs * ~overruled, self._choices, self._right)

    def at_precisions(self, examples: int) -> list[dict[str, Any]]:
        """For each precision, the lowest threshold that reaches it."""
        answers, right = self._choices.cumsum(), self._right.cumsum()
        candidates = (self._choices[0] > 0) & (answers >= _LEAST_ANSWERS)
        rows = []
        for target in PRECISIONS:
            reaching = np.flatnonzero(candidates & (right >= target * answers))
            unreached = {"threshold": None, "precision": None, "coverage": 0.0}
            [point] = self._points(reaching[-1:], examples) or [unreached]
            rows.append({"target": target} | point)
        return rows

    def curve(self, examples: int) -> list[dict[str, Any]]:
        return self._points(_spread(self._choices[0]), examples)

    def _points(self, bins: Ints, examples: int) -> list[dict[str, Any]]:
        answers, right = self._choices.cumsum()[bins], self._right.cumsum()[bins]
        coverage = (answers + self._by_threshold) / examples
        return _records(threshold=_THRESHOLDS[bins], precision=right / answers, coverage=coverage)


class PrecisionRecall:
    """For each class, a histogram of its probability among all examples and among its own."""

    def __init__(self) -> None:
        self._all = np.zeros((0, _BINS), np.int64)
        self._own = np.zeros((0, _BINS), np.int32)
        self._examples = 0

    def add(self, logs: Singles, actual: Ints, signs: Ints) -> None:
        """`logs` is (n, slots): log probabilities. A row whose sign is 0 is left out."""
        self._examples += int(signs.sum())
        if logs.shape[1] > len(self._all):
            self._all, self._own = grown(self._all, logs.shape[1]), grown(self._own, logs.shape[1])
        _count(logs.view(np.int32), actual, signs, self._all, self._own)

    def average(self, slot: int) -> float | None:
        """The mean, over the class's examples, of the precision at each one's own probability."""
        if slot >= len(self._own) or not self._own[slot].any():
            return None
        bins = np.flatnonzero(self._own[slot])
        own, flagged = self._own[slot, bins], self._histogram(slot).cumsum()[bins]
        precision = own.cumsum() / np.maximum(flagged, 1)
        return float((own * precision).sum() / own.sum())

    def details(self, slot: int) -> dict[str, Any]:
        """What a threshold for this class gives, and how well its probability is calibrated."""
        own = self._own[slot].astype(np.int64)
        found = own.cumsum()
        reaching = found.searchsorted(np.array(RECALLS) * found[-1])
        reliability = Reliability(10)
        reliability.add(_MIDDLES, self._histogram(slot), own)
        return {
            # The many examples that are plainly of another class would drown the error.
            "calibration_error": reliability.error(from_bin=1),
            "reliability": reliability.bins(),
            "thresholds": self._points(slot, np.unique(reaching)),
            "curve": self._points(slot, _spread(own)),
        }

    def _points(self, slot: int, bins: Ints) -> list[dict[str, Any]]:
        histogram, found = self._histogram(slot), self._own[slot].cumsum()
        flagged = np.maximum(histogram.cumsum()[bins], 1)
        return _records(
            threshold=_THRESHOLDS[bins],
            recall=found[bins] / found[-1],
            precision=found[bins] / flagged,
            promised=(histogram * _MIDDLES).cumsum()[bins] / flagged,
            flagged=flagged,
        )

    def _histogram(self, slot: int) -> Ints:
        histogram: Ints = self._all[slot].copy()
        histogram[-1] += self._examples - histogram.sum()  # those before the class had a slot
        return histogram


def _spread(counts: Ints) -> Ints:
    """Filled bins with about equally many examples between them, up to the last."""
    totals = counts.cumsum()
    ranks = np.linspace(1, totals[-1], _CURVE_POINTS if totals[-1] else 0)
    return np.unique(totals.searchsorted(ranks))


def _records(**columns: Floats | Ints) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


@inlined
def _bin(bits: int) -> int:
    magnitude = (bits & 0x7FFFFFFF) >> _DROPPED_BITS
    return int(min(max(magnitude - _FIRST, 0), _BINS - 1))


@in_place
def _count(bits: NDArray[np.int32], actual: Ints, signs: Ints, every: Ints, own: _Counts) -> None:
    """`bits` is (n, slots): those of float32 log probabilities."""
    rows, slots = bits.shape
    for first in range(0, slots, _TILE):
        for row in range(rows):
            sign = signs[row]
            for slot in range(first, min(first + _TILE, slots)):
                every[slot, _bin(bits[row, slot])] += sign
    for row in range(rows):
        if actual[row] != NONE:
            own[actual[row], _bin(bits[row, actual[row]])] += signs[row]
