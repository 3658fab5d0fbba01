"""How good the probabilities are, from histograms: their calibration, and how well they rank."""

import numpy as np

from streamnb.model.arrays import Bools, Floats, Ints, grown

CONFIDENCE_BINS = 15
_RANK_BINS = 4096
_LEAST = 1e-300
_WIDEST = float(np.arcsinh(-np.log(_LEAST)))


class Reliability:
    """The best class's probability against how often that class was right."""

    def __init__(self) -> None:
        self._sums = np.zeros((CONFIDENCE_BINS, 3))  # examples, confidence, right

    def add(self, confidence: Floats, right: Bools, signs: Ints) -> None:
        bins = np.minimum((confidence * CONFIDENCE_BINS).astype(np.int64), CONFIDENCE_BINS - 1)
        np.add.at(self._sums, bins, np.column_stack([signs, signs * confidence, signs * right]))

    def error(self) -> float | None:
        examples, confidence, right = self._sums.T
        return float(np.abs(confidence - right).sum() / examples.sum()) if examples.any() else None

    def bins(self) -> list[dict[str, float]]:
        return [
            {"examples": int(n), "confidence": confidence / n, "accuracy": right / n}
            for n, confidence, right in self._sums.tolist()
            if n > 0
        ]


class PrecisionRecall:
    """For each class, a histogram of its log odds among its own examples and among the others.

    The bins are even in arsinh(log odds), which keeps 0.999 apart from 0.999999. Examples in one
    bin count as tied.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((0, _RANK_BINS, 2), np.int64)
        self._examples = 0

    def add(self, logs: Floats, actual: Ints, signs: Ints) -> None:
        """`logs` is (n, slots): log probabilities."""
        self._examples += int(signs.sum())
        if logs.shape[1] > len(self._counts):
            self._counts = grown(self._counts, logs.shape[1])
        for slot, own in enumerate(logs.T):
            places = np.arcsinh(own - np.log(np.maximum(-np.expm1(own), _LEAST))) / _WIDEST
            bins = np.rint((np.clip(places, -1, 1) + 1) / 2 * (_RANK_BINS - 1)).astype(np.int64)
            np.add.at(self._counts[slot].reshape(-1), 2 * bins + (actual == slot), signs)

    def average(self, slot: int) -> float | None:
        """The mean, over the class's examples, of the precision at each one's own probability."""
        if slot >= len(self._counts) or not self._counts[slot, :, 1].any():
            return None
        others, own = self._counts[slot, ::-1].T
        ranked = np.cumsum(own + others)
        ranked[-1] = self._examples  # with those that came before the class had a slot
        precision = np.cumsum(own) / np.maximum(ranked, 1)
        return float((own * precision).sum() / own.sum())
