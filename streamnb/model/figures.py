"""From counts of verdicts to the figures of quality, in plain JSON values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from streamnb.compiled.arrays import Ints

_ENOUGH = 10  # examples, for the figures of one class to mean something
DOMINANT = 0.8  # with a class of this share, accuracy says little about the others


class ClassCount(IntEnum):
    """What is counted for each class."""

    LABELLED = 0
    COVERED = 1
    """It was the label, and some answer was given."""
    PREDICTED = 2
    HITS = 3
    """It was the answer, and rightly so."""
    RIGHT = 4
    """It was the right choice, given or withheld."""


class Sum(IntEnum):
    """What is counted over all classes."""

    LOSS = 0
    WITH_LOSS = 1
    REPEATED = 2
    """The label was the same as the one before."""
    SEEN = 3
    """Verdicts, with those that were taken back."""
    CONFIRMED = 4
    WITHHELD = 5
    """No answer was given, although the model knew a class."""
    BY_THRESHOLD = 6
    BY_THRESHOLD_RIGHT = 7
    UNFAMILIAR = 8
    UNFAMILIAR_RIGHT = 9


@dataclass
class VerdictCounts:
    LOSS_UNIT: ClassVar[float] = 1e-6
    """Losses are summed as whole numbers of this, so that batching cannot change a sum."""

    classes: dict[str, Ints]
    sums: Ints
    majority: int
    """How often naming each model's largest class would have been right."""

    @staticmethod
    def of(labels: list[str], classes: Ints, sums: Ints) -> "VerdictCounts":
        used = np.flatnonzero(classes[:, ClassCount.LABELLED] + classes[:, ClassCount.PREDICTED])
        majority = int(classes[:, ClassCount.LABELLED].max(initial=0))
        return VerdictCounts(
            {labels[slot]: classes[slot] for slot in used.tolist()}, sums, majority
        )

    @property
    def examples(self) -> int:
        return sum(int(counts[ClassCount.LABELLED]) for counts in self.classes.values())

    @property
    def right(self) -> int:
        return sum(int(counts[ClassCount.RIGHT]) for counts in self.classes.values())

    def add(self, other: "VerdictCounts") -> None:
        for label, counts in other.classes.items():
            self.classes[label] = self.classes.get(label, 0) + counts
        self.sums = self.sums + other.sums
        self.majority += other.majority


def report_of(models: Iterable[Mapping[str, VerdictCounts]]) -> dict[str, Any]:
    """The overall and the recent figures of these models together, from `Quality.counts`."""
    pooled = {
        name: VerdictCounts({}, np.zeros(len(Sum), np.int64), 0) for name in ("overall", "recent")
    }
    for windows in models:
        for name, counts in windows.items():
            pooled[name].add(counts)
    report = {name: _figures(counts) for name, counts in pooled.items()}
    rare = _dwarfed(report["overall"])  # the recent verdicts may hold few of it, or none
    for figures in report.values():
        figures["rare_class"] = rare and {"label": rare}
        figures["main_figure"] = "recall" if rare else "accuracy"
    return report


def rarest(sizes: Mapping[str, int]) -> str | None:
    """The rarest class of those with enough examples, unless that is the largest of all."""
    ranked = sorted((size, label) for label, size in sizes.items() if size)
    if len(ranked) < 2:
        return None
    return next((label for size, label in ranked[:-1] if size >= _ENOUGH), ranked[-2][1])


def _dwarfed(figures: Mapping[str, Any]) -> str | None:
    """The rare class, where one class is so common that accuracy says little."""
    sizes = {label: row["examples"] for label, row in figures["classes"].items()}
    dominant = max(sizes.values(), default=0) >= DOMINANT * figures["examples"]
    return rarest(sizes) if dominant else None


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None


def _class_figures(counts: list[int]) -> dict[str, Any]:
    labelled, covered, predicted, hits, _ = counts
    return {
        "examples": labelled,
        "answers": predicted,
        "coverage": _ratio(covered, labelled),
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, labelled),
        "f1": _ratio(2 * hits, labelled + predicted),
    }


def _answers(answers: int, hits: int) -> dict[str, Any]:
    return {"answers": answers, "precision": _ratio(min(hits, answers), answers)}


def _figures(counts: VerdictCounts) -> dict[str, Any]:
    sums = counts.sums.tolist()
    totals = sum(counts.classes.values(), np.zeros(len(ClassCount), np.int64))
    examples, _, answers, hits, right = totals.tolist()
    classes = {label: _class_figures(row.tolist()) for label, row in counts.classes.items()}
    forced, forced_hits = sums[Sum.BY_THRESHOLD], sums[Sum.BY_THRESHOLD_RIGHT]
    return {
        "examples": examples,
        "checked": max(examples - sums[Sum.CONFIRMED], 0),
        "withheld": sums[Sum.WITHHELD],
        "accuracy": _ratio(right, examples),
        "coverage": _ratio(answers, examples),
        "precision": _ratio(hits, answers),
        "rules": {
            "threshold": _answers(forced, forced_hits),
            "probability": _answers(answers - forced, hits - forced_hits),
        },
        "unfamiliar": {
            "examples": sums[Sum.UNFAMILIAR],
            "share": _ratio(sums[Sum.UNFAMILIAR], examples),
            "accuracy": _ratio(sums[Sum.UNFAMILIAR_RIGHT], sums[Sum.UNFAMILIAR]),
        },
        "macro_f1": _ratio(sum(row["f1"] for row in classes.values()), len(classes)),
        "log_loss": _ratio(sums[Sum.LOSS] * VerdictCounts.LOSS_UNIT, sums[Sum.WITH_LOSS]),
        "majority_baseline": _ratio(counts.majority, examples),
        "previous_label_baseline": _ratio(sums[Sum.REPEATED], sums[Sum.SEEN]),
        "classes": classes,
    }
