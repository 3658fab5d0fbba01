"""Live quality: how the predictions fared against the labels that came after them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, Singles, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.figures import ClassCount, Sum, VerdictCounts, report_of

RECENT = 1000
"""The verdicts behind the recent figures."""
KEPT = 5000
"""The verdicts that are kept. So many tell apart two models that differ by about a point."""
_UNIT = VerdictCounts.LOSS_UNIT

# Columns of a kept verdict. Its sign becomes 0 when it is taken back.
_ACTUAL, _SIGN, _CHOICE, _ANSWERED, _CONFIDENCE, _LOSS, _CONFIRMED, _REPEATS = range(8)
_COLUMNS = 8


@by_reference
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
    """The choice's probability. NaN if that had no say in whether to abstain: the class had
    reached its own threshold, or the event was withheld as unfamiliar."""
    losses: Singles
    """The log loss of the probabilities as they were given; NaN if there were none."""
    confirmed: Bools
    """Whether the label is only the prediction itself, which nobody corrected."""
    times: Floats
    """The events' own, or NaN."""

    def take(self, rows: Ints) -> "Verdicts":
        return Verdicts._make(column[rows] for column in self)

    def renumbered(self, slots: Ints) -> "Verdicts":
        """`slots` has the new number for each old one."""
        slots = np.append(slots, NONE)
        return self._replace(actual=slots[self.actual], choices=slots[self.choices])

    @staticmethod
    def chained(parts: Iterable["Verdicts"]) -> "Verdicts":
        return Verdicts._make(map(np.concatenate, zip(*parts, strict=True)))


class Quality:
    """Each example counts once, whatever its weight. A retraction undoes its verdict."""

    def __init__(self, state: State | None = None) -> None:
        state = state or {}
        self._classes: Ints = state.get("classes", np.zeros((0, len(ClassCount)), np.int64))
        self._sums: Ints = state.get("sums", np.zeros(len(Sum), np.int64))
        # A ring, which grows to KEPT rows. The nth verdict that is added has the row n % KEPT.
        self._kept: Singles = state.get("kept", np.zeros((0, _COLUMNS), np.float32))
        self._times: Floats = state.get("times", np.zeros(0))
        self._added = len(self._kept)

    def update(self, verdicts: Verdicts, slots: int) -> None:
        if slots > len(self._classes):
            self._classes = grown(self._classes, slots)
        if len(self._kept) < min(needed := self._added + len(verdicts.signs), KEPT):
            rows = min(2 * needed, KEPT)
            self._kept, self._times = grown(self._kept, rows), grown(self._times, rows)
        tables = self._classes, self._sums, self._kept, self._times
        self._added = _update(*tables, self._added, verdicts, np.empty(_COLUMNS, np.float32))

    def merge(self, source: int, target: int) -> None:
        """Mistakes between the two stay in the overall figures, which keep no record of them."""
        self._classes = grown(self._classes, max(source + 1, target + 1, len(self._classes)))
        self._classes[target] += self._classes[source]
        self._classes[source] = 0
        for column in self._kept[:, _ACTUAL], self._kept[:, _CHOICE]:
            column[column == source] = target

    def counts(self, labels: list[str]) -> dict[str, VerdictCounts]:
        """Of all the verdicts, and of the recent ones."""
        classes = np.zeros((len(labels), len(ClassCount)), np.int64)
        sums = np.zeros_like(self._sums)
        _tally_all(classes, sums, self._kept[self._standing()[-RECENT:]])
        overall = np.maximum(self._classes, 0), np.maximum(self._sums, 0)
        return {
            "overall": VerdictCounts.of(labels, *overall),
            "recent": VerdictCounts.of(labels, classes, sums),
        }

    def report(self, labels: list[str]) -> dict[str, Any]:
        return report_of([self.counts(labels)])

    def verdicts(self) -> Verdicts:
        """The kept ones that have not been taken back, the oldest first."""
        rows = self._standing()
        kept = self._kept[rows].T.copy()
        return Verdicts(
            actual=kept[_ACTUAL].astype(np.int64),
            signs=kept[_SIGN].astype(np.int64),
            choices=kept[_CHOICE].astype(np.int64),
            answered=kept[_ANSWERED] > 0,
            confidences=kept[_CONFIDENCE],
            losses=kept[_LOSS],
            confirmed=kept[_CONFIRMED] > 0,
            times=self._times[rows],
        )

    @property
    def keeps_all(self) -> bool:
        return int(self._sums[Sum.SEEN]) <= min(self._added, KEPT)

    def _rows(self) -> Ints:
        return np.arange(max(self._added - KEPT, 0), self._added) % KEPT

    def _standing(self) -> Ints:
        rows = self._rows()
        standing: Ints = rows[self._kept[rows, _SIGN] > 0]
        return standing

    def state(self) -> State:
        slots = np.flatnonzero(self._classes.any(axis=1)).max(initial=NONE) + 1
        rows = self._rows()
        return {
            "classes": self._classes[:slots].copy(),
            "sums": self._sums.copy(),
            "kept": self._kept[rows],
            "times": self._times[rows],
        }


@inlined
def _tally(classes: Ints, sums: Ints, verdict: Singles, sign: int) -> None:
    actual, choice = int(verdict[_ACTUAL]), int(verdict[_CHOICE])
    answered = verdict[_ANSWERED] > 0 and choice != NONE
    right, has_loss = choice == actual, not math.isnan(verdict[_LOSS])
    overruled = has_loss and choice != NONE and math.isnan(verdict[_CONFIDENCE])
    classes[actual, ClassCount.LABELLED.value] += sign
    classes[actual, ClassCount.RIGHT.value] += sign * right
    if answered:
        classes[actual, ClassCount.COVERED.value] += sign
        classes[choice, ClassCount.PREDICTED.value] += sign
        classes[actual, ClassCount.HITS.value] += sign * right
        sums[Sum.BY_THRESHOLD.value] += sign * overruled
        sums[Sum.BY_THRESHOLD_RIGHT.value] += sign * (overruled and right)
    else:
        sums[Sum.WITHHELD.value] += sign * (has_loss or choice != NONE)
        sums[Sum.UNFAMILIAR.value] += sign * overruled
        sums[Sum.UNFAMILIAR_RIGHT.value] += sign * (overruled and right)
    if has_loss:
        sums[Sum.LOSS.value] += sign * round(verdict[_LOSS] / _UNIT)
        sums[Sum.WITH_LOSS.value] += sign
    sums[Sum.CONFIRMED.value] += sign * int(verdict[_CONFIRMED])
    if sign > 0:
        sums[Sum.REPEATED.value] += int(verdict[_REPEATS])
        sums[Sum.SEEN.value] += 1


@in_place
def _tally_all(classes: Ints, sums: Ints, verdicts: Singles) -> None:
    for k in range(len(verdicts)):
        _tally(classes, sums, verdicts[k], 1)


@inlined
def _same(a: float, b: float) -> bool:
    return a == b or (math.isnan(a) and math.isnan(b))


@inlined
def _strike_out(kept: Singles, times: Floats, added: int, verdict: Singles, time: float) -> None:
    """Mark the newest kept verdict that is like this one as taken back."""
    for number in range(added - 1, max(added - KEPT, 0) - 1, -1):
        row = number % KEPT
        if (
            _same(times[row], time)
            and _same(kept[row, _CONFIDENCE], verdict[_CONFIDENCE])
            and kept[row, _ACTUAL] == verdict[_ACTUAL]
            and kept[row, _CHOICE] == verdict[_CHOICE]
            and kept[row, _SIGN] > 0
        ):
            kept[row, _SIGN] = kept[row, _CONFIDENCE] = kept[row, _LOSS] = times[row] = 0
            break


@in_place
def _update(
    classes: Ints,
    sums: Ints,
    kept: Singles,
    times: Floats,
    added: int,
    verdicts: Verdicts,
    scratch: Singles,
) -> int:
    for k in range(len(verdicts.signs)):
        sign = verdicts.signs[k]
        if sign == 0:
            continue
        previous = kept[(added - 1) % KEPT, _ACTUAL] if added else NONE
        verdict = kept[added % KEPT] if sign > 0 else scratch
        verdict[_ACTUAL], verdict[_CHOICE] = verdicts.actual[k], verdicts.choices[k]
        verdict[_ANSWERED], verdict[_CONFIRMED] = verdicts.answered[k], verdicts.confirmed[k]
        verdict[_CONFIDENCE], verdict[_LOSS] = verdicts.confidences[k], verdicts.losses[k]
        verdict[_SIGN], verdict[_REPEATS] = sign, verdicts.actual[k] == previous
        _tally(classes, sums, verdict, sign)
        if sign > 0:
            times[added % KEPT] = verdicts.times[k]
            added += 1
        else:
            _strike_out(kept, times, added, verdict, verdicts.times[k])
    return added
