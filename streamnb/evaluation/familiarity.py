"""What each `output.min_familiarity` would withhold of the labelled examples."""

from typing import Any

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.model.quality import Verdicts

LEVELS = (0.01, 0.02, 0.05, 0.1, 0.2)


class FamiliarityCost:
    def __init__(self) -> None:
        self._withheld, self._right = np.zeros((2, len(LEVELS)), np.int64)

    def add(self, verdicts: Verdicts, familiarity: Floats) -> None:
        by_threshold = verdicts.answered & np.isnan(verdicts.confidences)  # never withheld
        below = (familiarity[:, None] < LEVELS) & ~by_threshold[:, None]
        self._withheld += verdicts.signs @ below
        self._right += (verdicts.signs * (verdicts.choices == verdicts.actual)) @ below

    def rows(self, examples: int) -> list[dict[str, Any]]:
        """`accuracy` is that of the choices that would be withheld."""
        counts = zip(LEVELS, self._withheld.tolist(), self._right.tolist(), strict=True)
        return [
            {"min_familiarity": level, "withheld": n / examples, "accuracy": right / n}
            for level, n, right in counts
            if n
        ]
