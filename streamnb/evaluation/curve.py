"""Accuracy along the stream, in stretches that double in length as it goes on."""

import numpy as np

from streamnb.compiled.arrays import Ints, grown

_STRETCHES = 128


class LearningCurve:
    def __init__(self) -> None:
        self._seen, self._length = 0, 16
        # Labels, and right predictions; then the same less what was taken back.
        self._sums = np.zeros((_STRETCHES, 4), np.int64)

    def add(self, actual: Ints, predicted: Ints, signs: Ints) -> None:
        fresh, right = signs > 0, actual == predicted
        places = self._seen + np.cumsum(fresh) - 1
        self._seen += int(fresh.sum())
        while self._seen > _STRETCHES * self._length:
            self._sums = grown(self._sums[::2] + self._sums[1::2], _STRETCHES)
            self._length *= 2
        counts = np.column_stack([fresh, fresh & right, signs, signs * right])
        np.add.at(self._sums, places // self._length, counts)

    def points(self) -> list[dict[str, float]]:
        """After each stretch: the labels read, and the accuracy in it and up to its end."""
        sums = self._sums[self._sums[:, 0] > 0]
        if len(sums) > 1 and sums[-1, 0] < self._length / 2:  # too short to stand alone
            sums = np.vstack([sums[:-2], sums[-2:].sum(axis=0)])
        return [
            {"labels": read, "recent": right / n, "overall": all_right / max(examples, 1)}
            for (n, right, _, _), (read, _, examples, all_right) in zip(
                sums.tolist(), sums.cumsum(axis=0).tolist(), strict=True
            )
        ]
