"""Live quality: how the predictions fared against the labels that came after them."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Ints, Singles, State, grown
from streamnb.compiled.jit import in_place, inlined

RECENT = 1000
_UNIT = 1e-6  # losses are summed as whole numbers of this, so that batching cannot change a sum

# Columns of a kept verdict. A loss is NONE where no probability was given.
_ACTUAL, _CHOICE, _ANSWERED, _LOSS, _REPEATS = range(5)
# For each class: how often it was the label, and how often of those an answer was given; how
# often it was the answer, and rightly so; how often it was the right choice, given or not.
_LABELLED, _COVERED, _PREDICTED, _HITS, _RIGHT = range(5)
# The sums over all classes.
_TOTAL_LOSS, _WITH_LOSS, _REPEATED, _SEEN = range(4)


class Verdicts(NamedTuple):
    """How the prediction fared, for each example that is learned or taken back."""

    actual: Ints
    """The label's slot."""
    signs: Ints
    choices: Ints
    """The class that the prediction named, or would have named. NONE if there was none."""
    answered: Bools
    """False if it abstained."""
    confidences: Singles
    """The choice's probability. NaN if that had no say in whether to abstain."""
    losses: Singles
    """The log loss of the probabilities as they were given; NaN if there were none."""


class Quality:
    """Each example counts once, whatever its weight. A retraction undoes the overall figures."""

    def __init__(self, state: State | None = None) -> None:
        self._classes: Ints = state["classes"] if state else np.zeros((0, 5), np.int64)
        self._sums: Ints = state["sums"] if state else np.zeros(4, np.int64)
        # A ring, in which the nth verdict has the row n % RECENT.
        self._recent: Ints = np.zeros((RECENT, 5), np.int64)
        if state:
            self._recent[self._recent_rows()] = state["recent"]

    def update(self, verdicts: Verdicts, slots: int) -> None:
        if slots > len(self._classes):
            self._classes = grown(self._classes, slots)
        _update(self._classes, self._sums, self._recent, verdicts, np.empty(5, np.int64))

    def merge(self, source: int, target: int) -> None:
        """Mistakes between the two stay in the overall figures, which keep no record of them."""
        self._classes = grown(self._classes, max(source + 1, target + 1, len(self._classes)))
        self._classes[target] += self._classes[source]
        self._classes[source] = 0
        slots = self._recent[:, : _CHOICE + 1]
        slots[slots == source] = target

    def report(self, labels: list[str]) -> dict[str, Any]:
        classes, sums = np.zeros_like(self._classes), np.zeros_like(self._sums)
        _tally_all(classes, sums, self._recent[self._recent_rows()])
        return {
            "overall": _report(np.maximum(self._classes, 0), self._sums, labels),
            "recent": _report(classes, sums, labels),
        }

    def _recent_rows(self) -> Ints:
        seen = int(self._sums[_SEEN])
        return np.arange(max(seen - RECENT, 0), seen) % RECENT

    def state(self) -> State:
        used = np.flatnonzero(self._classes.any(axis=1))
        recent = self._recent[self._recent_rows()]
        slots = max(used.max(initial=NONE), recent[:, : _CHOICE + 1].max(initial=NONE)) + 1
        return {
            "classes": self._classes[:slots].copy(),
            "sums": self._sums.copy(),
            "recent": recent,
        }


@inlined
def _tally(classes: Ints, sums: Ints, verdict: Ints, sign: int) -> None:
    actual, choice = verdict[_ACTUAL], verdict[_CHOICE]
    classes[actual, _LABELLED] += sign
    classes[actual, _RIGHT] += sign * (choice == actual)
    if verdict[_ANSWERED] or choice == NONE:  # with no class to name, nothing is withheld
        classes[actual, _COVERED] += sign
    if verdict[_ANSWERED] and choice != NONE:
        classes[choice, _PREDICTED] += sign
        classes[actual, _HITS] += sign * (choice == actual)
    if verdict[_LOSS] != NONE:
        sums[_TOTAL_LOSS] += sign * verdict[_LOSS]
        sums[_WITH_LOSS] += sign
    if sign > 0:
        sums[_REPEATED] += verdict[_REPEATS]
        sums[_SEEN] += 1


@in_place
def _tally_all(classes: Ints, sums: Ints, verdicts: Ints) -> None:
    for k in range(len(verdicts)):
        _tally(classes, sums, verdicts[k], 1)


@in_place
def _update(classes: Ints, sums: Ints, recent: Ints, verdicts: Verdicts, spare: Ints) -> None:
    for k in range(len(verdicts.signs)):
        if verdicts.signs[k] == 0:
            continue
        seen, loss = sums[_SEEN], verdicts.losses[k]
        previous = recent[(seen - 1) % RECENT, _ACTUAL] if seen else NONE
        verdict = recent[seen % RECENT] if verdicts.signs[k] > 0 else spare
        verdict[_ACTUAL], verdict[_CHOICE] = verdicts.actual[k], verdicts.choices[k]
        verdict[_ANSWERED] = verdicts.answered[k]
        verdict[_LOSS] = NONE if math.isnan(loss) else round(loss / _UNIT)
        verdict[_REPEATS] = verdicts.actual[k] == previous
        _tally(classes, sums, verdict, verdicts.signs[k])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None


def _class_report(counts: list[int]) -> dict[str, Any]:
    labelled, covered, predicted, hits, _ = counts
    return {
        "examples": labelled,
        "coverage": _ratio(covered, labelled),
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, labelled),
        "f1": _ratio(2 * hits, labelled + predicted),
    }


def _report(classes: Ints, sums: Ints, labels: list[str]) -> dict[str, Any]:
    loss, with_loss, repeats, seen = sums.tolist()
    examples, _, answers, hits, right = classes.sum(axis=0).tolist()
    table = {
        label: _class_report(counts)
        for label, counts in zip(labels, classes.tolist(), strict=False)
        if counts[_LABELLED] + counts[_PREDICTED]
    }
    return {
        "examples": examples,
        "accuracy": _ratio(right, examples),
        "coverage": _ratio(answers, examples),
        "precision": _ratio(hits, answers),
        "macro_f1": _ratio(sum(row["f1"] for row in table.values()), len(table)),
        "log_loss": _ratio(loss * _UNIT, with_loss),
        "majority_baseline": _ratio(int(classes[:, _LABELLED].max(initial=0)), examples),
        "previous_label_baseline": _ratio(repeats, seen),
        "classes": table,
    }
