"""All that is kept of the predictions: counts whose size does not depend on their number."""

from collections import Counter
from typing import Any

import numpy as np

from streamnb.evaluation.curve import LearningCurve
from streamnb.evaluation.probabilities import PrecisionRecall, Reliability
from streamnb.model.arrays import NONE, Floats, Ints, Singles
from streamnb.model.quality import Quality, Verdicts

_ENOUGH = 10  # examples, for a class's average precision to mean something


class Scorecard:
    def __init__(self) -> None:
        self._quality = Quality()
        self._reliability = Reliability()
        self._ranking = PrecisionRecall()
        self._curve = LearningCurve()
        self._confusion = Counter[tuple[int, int]]()

    def add(self, verdicts: Verdicts, logs: Singles) -> None:
        """Count examples, or take them back, as a correction does. `logs` is (n, slots)."""
        actual, signs = verdicts.actual, verdicts.signs
        predicted = np.where(verdicts.answered, verdicts.choices, NONE)
        self._quality.update(verdicts, logs.shape[1])
        self._curve.add(actual, verdicts.choices, signs)
        given = ~np.isnan(verdicts.losses)  # one class alone has no probability
        if given.any():
            self._add_probabilities(logs[given].astype(np.float64), actual[given], signs[given])
        for label, guess, sign in np.column_stack([actual, predicted, signs]).tolist():
            self._confusion[label, guess] += sign

    def _add_probabilities(self, logs: Floats, actual: Ints, signs: Ints) -> None:
        self._reliability.add(np.exp(logs.max(axis=1)), logs.argmax(axis=1) == actual, signs)
        self._ranking.add(logs, actual, signs)

    def report(self, labels: list[str]) -> dict[str, Any]:
        """A section of `Quality.report`, with what only an evaluation knows."""
        report: dict[str, Any] = self._quality.report(labels)["overall"]
        for slot, label in enumerate(labels):
            if label in report["classes"]:
                report["classes"][label]["average_precision"] = self._ranking.average(slot)
        confusion = [
            {"label": labels[a], "prediction": None if p == NONE else labels[p], "examples": n}
            for (a, p), n in sorted((+self._confusion).items(), key=lambda i: (-i[1], i[0]))
        ]
        return report | {
            "calibration_error": self._reliability.error(),
            "rare_class": _rare_class(report),
            "sorted_by_class": self._is_sorted(report),
            "reliability": self._reliability.bins(),
            "learning_curve": self._curve.points(),
            "confusion": confusion,
        }

    def _is_sorted(self, report: dict[str, Any]) -> bool:
        """Whether each class comes in a few runs, far fewer than chance would give."""
        sizes = np.array([row["examples"] for row in report["classes"].values() if row["examples"]])
        if len(sizes) < 2:
            return False
        by_chance, changes = sizes.sum() - (sizes**2).sum() / sizes.sum(), self._curve.changes
        return bool(changes < 3 * len(sizes) and 4 * changes < by_chance)


def _rare_class(report: dict[str, Any]) -> dict[str, Any] | None:
    """The rarest class of those with enough examples, unless that is the largest of all."""
    classes = report["classes"]
    sizes = sorted(
        (row["examples"], label)
        for label, row in classes.items()
        if row["average_precision"] is not None
    )
    if len(sizes) < 2:
        return None
    size, label = next((item for item in sizes[:-1] if item[0] >= _ENOUGH), sizes[-2])
    precision = classes[label]["average_precision"]
    return {"label": label, "share": size / report["examples"], "average_precision": precision}
