"""Live quality: how the predictions fared against the labels that came after them."""

from typing import Any

import numpy as np

from streamnb.model.batch import Ints, Singles
from streamnb.model.family import State, grown
from streamnb.model.ranking import NONE

RECENT = 1000
_UNIT = 1e-6  # losses are summed as whole numbers of this, so that batching cannot change a sum

# Columns of a verdict. A loss is NONE where no probability was given.
_ACTUAL, _PREDICTED, _LOSS, _REPEATS = range(4)


class Quality:
    """Each example counts once, whatever its weight. A retraction undoes the overall figures."""

    def __init__(self, state: State | None = None) -> None:
        state = state or {}
        self._classes: Ints = state.get("classes", np.zeros((0, 3), np.int64))
        self._sums: Ints = state.get("sums", np.zeros(4, np.int64))
        self._recent: Ints = state.get("recent", np.zeros((0, 4), np.int64))

    def fold(self, actual: Ints, predicted: Ints, losses: Singles, signs: Ints, slots: int) -> None:
        units = np.where(np.isnan(losses), NONE, np.rint(losses.astype(float) / _UNIT))
        verdicts = np.column_stack(
            [actual, predicted, units.astype(np.int64), np.zeros_like(signs)]
        )
        fresh = verdicts[signs > 0]
        last = self._recent[-1, _ACTUAL] if len(self._recent) else NONE
        fresh[:, _REPEATS] = np.diff(fresh[:, _ACTUAL], prepend=last) == 0
        self._recent = np.concatenate([self._recent, fresh[-RECENT:]])[-RECENT:]
        self._classes = grown(self._classes, slots) + _by_class(fresh, slots)
        self._sums += _sums(fresh)
        if len(fresh) < len(verdicts):
            undone = verdicts[signs < 0]
            self._classes -= _by_class(undone, slots)
            self._sums[:2] -= _sums(undone)[:2]

    def report(self, labels: list[str]) -> dict[str, Any]:
        recent = _by_class(self._recent, len(labels))
        return {
            "overall": _report(np.maximum(self._classes, 0), self._sums, labels),
            "recent": _report(recent, _sums(self._recent), labels),
        }

    def state(self) -> State:
        parts = {"classes": self._classes, "sums": self._sums, "recent": self._recent}
        return {name: part.copy() for name, part in parts.items()}


def _by_class(verdicts: Ints, slots: int) -> Ints:
    """(slots, 3) How often each class was the label, the prediction, and both."""
    actual, predicted = verdicts[:, _ACTUAL], verdicts[:, _PREDICTED]
    events = actual, predicted[predicted != NONE], actual[actual == predicted]
    return np.column_stack([np.bincount(slot, minlength=slots) for slot in events])


def _sums(verdicts: Ints) -> Ints:
    losses = verdicts[:, _LOSS][verdicts[:, _LOSS] != NONE]
    return np.array([losses.sum(), len(losses), verdicts[:, _REPEATS].sum(), len(verdicts)])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None


def _report(classes: Ints, sums: Ints, labels: list[str]) -> dict[str, Any]:
    loss, with_loss, repeats, seen = sums.tolist()
    examples, _, right = classes.sum(axis=0).tolist()
    table = {
        label: {
            "examples": actual,
            "precision": _ratio(hits, predicted),
            "recall": _ratio(hits, actual),
            "f1": 2 * hits / (actual + predicted),
        }
        for label, (actual, predicted, hits) in zip(labels, classes.tolist(), strict=False)
        if actual + predicted
    }
    return {
        "examples": examples,
        "accuracy": _ratio(right, examples),
        "macro_f1": _ratio(sum(row["f1"] for row in table.values()), len(table)),
        "log_loss": _ratio(loss * _UNIT, with_loss),
        "majority_baseline": _ratio(int(classes[:, 0].max(initial=0)), examples),
        "previous_label_baseline": _ratio(repeats, seen),
        "classes": table,
    }
