"""All that is kept of the predictions: counts whose size does not depend on their number."""

from collections import Counter
from typing import Any

import numpy as np

from streamnb.compiled.arrays import NONE, Singles
from streamnb.errors import Fatal
from streamnb.evaluation.curve import LearningCurve
from streamnb.evaluation.order import Runs
from streamnb.evaluation.probabilities import Coverage, PrecisionRecall, Reliability
from streamnb.fields.values import shown
from streamnb.model.figures import DOMINANT, rarest
from streamnb.model.quality import Quality, Verdicts


class Scorecard:
    def __init__(self) -> None:
        self._quality = Quality()
        self._reliability = Reliability()
        self._coverage = Coverage()
        self._ranking = PrecisionRecall()
        self._curve = LearningCurve()
        self._runs = Runs()
        self._confusion = Counter[tuple[int, int]]()

    def add(self, verdicts: Verdicts, logs: Singles) -> None:
        """Count examples, or take them back, as a correction does. `logs` is (n, slots)."""
        actual, signs = verdicts.actual, verdicts.signs
        self._quality.update(verdicts, logs.shape[1])
        self._curve.add(actual, verdicts.choices, signs)
        self._runs.add(actual[signs > 0])
        self._add_probabilities(verdicts, logs)
        cells = np.column_stack([actual, np.where(verdicts.answered, verdicts.choices, NONE)])
        self._confusion.update(zip(*cells[signs > 0].T.tolist(), strict=True))
        self._confusion.subtract(zip(*cells[signs < 0].T.tolist(), strict=True))

    def _add_probabilities(self, verdicts: Verdicts, logs: Singles) -> None:
        actual, choices = verdicts.actual, verdicts.choices
        signs = verdicts.signs * ~np.isnan(verdicts.losses)  # one class alone has no probability
        self._ranking.add(logs, actual, signs)
        best = logs.argmax(axis=1)
        highest = np.exp(logs[np.arange(len(logs)), best].astype(np.float64))
        self._reliability.add(highest, signs, signs * (best == actual))
        self._coverage.add(verdicts, signs * (choices != NONE))

    def report(self, labels: list[str], chosen: str | None = None) -> dict[str, Any]:
        """A section of `Quality.report`, with what only an evaluation knows.

        `chosen` is a class to look at in place of the rarest.
        """
        report: dict[str, Any] = self._quality.report(labels)["overall"]
        classes, examples = report["classes"], report["examples"]
        if not examples:
            return report
        cells = sorted((+self._confusion).items(), key=lambda item: (-item[1], item[0]))
        for slot, label in enumerate(labels):
            if label in classes:
                classes[label]["average_precision"] = self._ranking.average(slot)
        ranked = {
            label: row["examples"]
            for label, row in classes.items()
            if row["average_precision"] is not None
        }
        rare = self._one_class(report, labels, chosen or rarest(ranked))
        leads = rare is not None and (chosen or report["majority_baseline"] >= DOMINANT)
        sizes = np.array([row["examples"] for row in classes.values() if row["examples"]])
        return report | {
            "calibration_error": self._reliability.error(),
            "rare_class": rare,
            "main_figure": "average_precision" if leads else "accuracy",
            "sorted_by_class": self._runs.look_sorted(sizes),
            "at_precision": self._coverage.at_precisions(examples),
            "coverage_curve": self._coverage.curve(examples),
            "reliability": self._reliability.bins(),
            "learning_curve": self._curve.points(),
            "confusion": [
                {"label": labels[a], "prediction": None if p == NONE else labels[p], "examples": n}
                for (a, p), n in cells
            ],
        }

    def _one_class(
        self, report: dict[str, Any], labels: list[str], label: str | None
    ) -> dict[str, Any] | None:
        if label is None:
            return None
        row = report["classes"].get(label, {})
        if row.get("average_precision") is None:
            raise Fatal(f"--class: no example of {shown(label)} was given probabilities.")
        return {
            "label": label,
            "share": row["examples"] / report["examples"],
            "average_precision": row["average_precision"],
        } | self._ranking.details(labels.index(label))
