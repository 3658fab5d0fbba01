"""All that is kept of the predictions: counts whose size does not depend on their number."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from streamnb.evaluation.curve import LearningCurve
from streamnb.evaluation.probabilities import PrecisionRecall, Reliability
from streamnb.model.batch import Floats, Ints
from streamnb.model.calibration import LOSS_CAP
from streamnb.model.quality import Quality
from streamnb.model.ranking import NONE

_ENOUGH = 10  # examples, for a class's average precision to mean something


class Forecasts(NamedTuple):
    predicted: Ints
    """(n,) A slot, or NONE for a null prediction."""
    logits: Floats
    """(n, slots) Tempered log scores less the best; minus infinity for a class not yet learned."""


class Scorecard:
    def __init__(self) -> None:
        self._quality = Quality()
        self._reliability = Reliability()
        self._ranking = PrecisionRecall()
        self._curve = LearningCurve()
        self._confusion = Counter[tuple[int, int]]()

    def add(self, forecasts: Forecasts, actual: Ints, signs: Ints) -> None:
        """Count examples, or with a sign of -1 take them back, as a correction does."""
        predicted, logits = forecasts
        given = np.isfinite(logits).sum(axis=1) > 1  # one class alone has no probability
        losses = np.full(len(actual), np.nan, np.float32)
        losses[given] = self._add_probabilities(
            Forecasts(predicted[given], logits[given]), actual[given], signs[given]
        )
        self._quality.fold(actual, predicted, losses, signs, logits.shape[1])
        self._curve.add(actual, predicted, signs)
        for label, guess, sign in np.column_stack([actual, predicted, signs]).tolist():
            self._confusion[label, guess] += sign

    def _add_probabilities(self, forecasts: Forecasts, actual: Ints, signs: Ints) -> Floats:
        """Returns the log loss of each."""
        predicted, logits = forecasts
        rows = np.arange(len(actual))
        logs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        best = np.where(predicted == NONE, logits.argmax(axis=1), predicted)
        self._reliability.add(np.exp(logs[rows, best]), best == actual, signs)
        self._ranking.add(logs, actual, signs)
        losses: Floats = np.minimum(np.abs(logs[rows, actual]), LOSS_CAP)
        return losses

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
