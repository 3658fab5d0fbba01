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
        self._ranking: PrecisionRecall | None = PrecisionRecall()
        self._curve = LearningCurve()
        self._runs = Runs()
        self._confusion = Counter[tuple[int, int]]()

    def add(self, verdicts: Verdicts, slots: int, logs: Singles | None) -> None:
        """Count examples, or take them back, as a correction does.

        `logs` is (n, slots): every log probability. Without, there is no average precision.
        """
        actual, choices, signs = verdicts.actual, verdicts.choices, verdicts.signs
        self._quality.update(verdicts, slots)
        self._curve.add(actual, choices, signs)
        self._runs.add(actual[signs > 0])
        cells = np.column_stack([actual, np.where(verdicts.answered, choices, NONE)])
        self._confusion.update(zip(*cells[signs > 0].T.tolist(), strict=True))
        self._confusion.subtract(zip(*cells[signs < 0].T.tolist(), strict=True))
        signs = signs * ~np.isnan(verdicts.losses)  # one class alone has no probability
        self._coverage.add(verdicts, signs * (choices != NONE))
        if logs is None:
            self._ranking = None
            signs, highest = signs * ~np.isnan(verdicts.confidences), verdicts.confidences
        else:
            if self._ranking:
                self._ranking.add(logs, actual, signs)
            choices, highest = logs.argmax(axis=1), np.exp(logs.max(axis=1).astype(np.float64))
        right = signs * (choices == actual)
        self._reliability.add(np.nan_to_num(highest.astype(np.float64)), signs, right)

    def report(self, labels: list[str], chosen: str | None = None) -> dict[str, Any]:
        """A section of `Quality.report`, with what only an evaluation knows.

        `chosen` is a class to look at in place of the rarest.
        """
        report: dict[str, Any] = self._quality.report(labels)["overall"]
        classes, examples = report["classes"], report["examples"]
        if not examples:
            return report
        cells = sorted((+self._confusion).items(), key=lambda item: (-item[1], item[0]))
        if self._ranking:
            report |= _ranked(self._ranking, report, labels, chosen)
        elif chosen:
            _require_examples(chosen, classes.get(chosen, {}).get("examples"))
            report |= {"rare_class": {"label": chosen}, "main_figure": "recall"}
        sizes = np.array([row["examples"] for row in classes.values() if row["examples"]])
        return report | {
            "calibration_error": self._reliability.error(),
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


def _ranked(
    ranking: PrecisionRecall, report: dict[str, Any], labels: list[str], chosen: str | None
) -> dict[str, Any]:
    """What each class's own probability tells: its average precision, and one's thresholds."""
    averages = dict(zip(labels, map(ranking.average, range(len(labels))), strict=True))
    classes = {
        label: row | {"average_precision": averages[label]}
        for label, row in report["classes"].items()
    }
    sizes = {x: row["examples"] for x, row in classes.items() if averages[x] is not None}
    if (label := chosen or rarest(sizes)) is None:
        return {"classes": classes, "rare_class": None, "main_figure": "accuracy"}
    _require_examples(label, sizes.get(label))
    share = sizes[label] / report["examples"]
    rare = {"label": label, "share": share, "average_precision": averages[label]}
    leads = chosen or report["majority_baseline"] >= DOMINANT
    return {
        "classes": classes,
        "rare_class": rare | ranking.details(labels.index(label)),
        "main_figure": "average_precision" if leads else "accuracy",
    }


def _require_examples(label: str, examples: int | None) -> None:
    if not examples:
        raise Fatal(f"--class: no example of {shown(label)} was given probabilities.")
