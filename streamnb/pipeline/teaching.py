"""From the join's steps to what one model is to learn and to take back."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from streamnb.compiled.arrays import NONE
from streamnb.config import LabelsSection
from streamnb.container import VERSION
from streamnb.fields.field import Faults
from streamnb.fields.values import scalar
from streamnb.join.records import NO_VERDICT
from streamnb.join.steps import Steps
from streamnb.model.batch import Receipts
from streamnb.model.model import Model
from streamnb.pipeline import forecasts
from streamnb.pipeline.admission import Admission

_REMEMBERED = 16  # of what the model was told of an event, for corrections after a rollback


class Taught(Struct, array_like=True, gc=False):
    """What the model was told of an event. A list of these is the event's stored *history*."""

    commit: int
    """The commit of the join that did so: its first offset, or the number of a `run`'s save."""
    label: str | None
    """None if the event was taken back."""
    weight: float
    generation: int
    confirmed: bool = False
    """Whether the label is only a forecast that nobody corrected."""
    format: int = VERSION
    """The stored format of that time, which tells how the event's values were read."""
    stamp: float = 0.0
    serial: int = NONE
    portions: dict[str, float] | None = None
    """For the features that did not count it whole."""


class Moves(NamedTuple):
    """For each row that is to be learned or taken back, in order."""

    steps: list[int]
    taught: list[Taught]
    labels: list[str]
    signs: list[int]


encode_history = msgspec.msgpack.Encoder().encode
_decode_history = msgspec.msgpack.Decoder(list[Taught]).decode


class Teaching:
    def __init__(self, steps: Steps, model: Model, admission: Admission) -> None:
        self.steps, self._model, self._admission = steps, model, admission
        self.moves = Moves([], [], [], [])
        self._histories: list[list[Taught]] = []

    def plan(self, settings: LabelsSection, examples: Iterable[tuple[int, str]]) -> Faults:
        """`examples` are the rows without an id, and their labels. Returns their faults.

        They compete with the steps for the last free classes, so all are admitted in order.
        """
        steps, admission, faults = self.steps, self._admission, Faults()
        labels, queue = self._labels(settings), deque(examples)
        if admission.expect({*filter(None, labels), *(label for _, label in queue)}):
            queue.clear()

        def admit_examples(before: float) -> None:
            while queue and queue[0][0] < before:
                row, label = queue.popleft()
                if fault := admission.admit(label):
                    faults[row] = fault

        serials, weights = steps.events["serial"].tolist(), steps.weights.tolist()
        stored = dict(zip(serials, steps.histories.rows(), strict=True))
        by_event = {event: _decode_history(past) if past else [] for event, past in stored.items()}
        self._histories = list(map(by_event.__getitem__, serials))
        confirmed = (steps.silent & settings.confirm).tolist()
        for step, row in enumerate(steps.rows.tolist()):
            if queue:
                admit_examples(row)
            self._take(step, labels[step] or None, weights[step], confirmed[step])
        admit_examples(np.inf)
        return faults

    def histories(self, receipts: Receipts) -> list[bytes]:
        """Each step's event's, given the receipt of each move."""
        taught, names = self.moves.taught, list(self._model.definitions)
        stamps, serials = receipts.stamps.tolist(), receipts.serials.tolist()
        learned = np.array(self.moves.signs) > 0
        for move in learned.nonzero()[0].tolist():
            taught[move].stamp, taught[move].serial = stamps[move], serials[move]
        for feature, move in np.argwhere((receipts.portions < 1) & learned).tolist():
            portion = {names[feature]: float(receipts.portions[feature, move])}
            taught[move].portions = (taught[move].portions or {}) | portion
        return list(map(encode_history, self._histories))

    def _labels(self, settings: LabelsSection) -> list[str]:
        """For each step; empty for none."""
        steps, classes = self.steps, self._model.classes
        labels, silent = steps.labels(), steps.silent.nonzero()[0]
        if settings.confirm:  # no prediction was published for an event that came with a label
            silent = silent[steps.events["verdict"][silent] == NO_VERDICT]
            named = forecasts.answers(steps.forecasts.take(silent).rows(), classes)
            listed = [label * classes.is_listed(label) for label in classes.labels] + [""]
            implied = [listed[slot] for slot in named.tolist()]
        else:
            implied = [scalar(settings.default) or ""] * len(silent)
        for step, label in zip(silent.tolist(), implied, strict=True):
            labels[step] = label
        for step in np.flatnonzero(steps.weights == 0).tolist():
            labels[step] = ""
        return labels

    def _take(self, step: int, label: str | None, weight: float, confirmed: bool) -> None:
        admission, history = self._admission, self._histories[step]
        held = self._held(step) if history else None
        before = self._class_of(held) if held else None
        if before is None and label is None:
            return
        is_same_class = before and label and admission.key(before) == admission.key(label)
        if held and is_same_class and (held.weight, held.confirmed) == (weight, confirmed):
            return
        if fault := admission.admit(label, instead_of=before):
            self.steps.refuse(step, fault)
            return
        label = label and admission.resolve(label).spelled
        taught = Taught(self.steps.commit, label, weight, self._model.history.generation, confirmed)
        history[:] = [*history[1 - _REMEMBERED :], taught]
        if held and before:
            self._move(step, held, before, -1)
        if label:
            self._move(step, taught, label, 1)

    def _move(self, step: int, taught: Taught, label: str, sign: int) -> None:
        moves = self.moves
        moves.steps.append(step)
        moves.taught.append(taught)
        moves.labels.append(label)
        moves.signs.append(sign)

    def _held(self, step: int) -> Taught | None:
        """The last thing that the model was told of the event and has not lost in a rollback."""
        steps = self.steps
        for taught in reversed(self._histories[step]):
            if taught.commit >= steps.commit or steps.holds(taught.commit, steps.tenants[step]):
                return taught
        return None

    def _class_of(self, taught: Taught) -> str | None:
        """The class that holds the event today, which an alias may have renamed."""
        return taught.label and self._model.label_now(taught.label, taught.generation)
