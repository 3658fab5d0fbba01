"""What `run` and `train` say of the rows that they read."""

import logging
import sys
from collections import Counter
from typing import TYPE_CHECKING

from streamnb.display import counted, reused_ids, twins
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.pipeline.offline import DeadLetter, Offline

log = logging.getLogger(__name__)

_SHOWN = 5  # of each kind of dead letter


class Tally:
    def __init__(self) -> None:
        self._rows = self._usable = self._predictions = 0
        self._kinds = Counter[str]()

    def add(
        self, rows: int, usable: int, dead_letters: list["DeadLetter"], predictions: int = 0
    ) -> None:
        for letter in dead_letters:
            self._report(letter)
        self._rows += rows
        self._usable += usable
        self._predictions += predictions

    def _report(self, letter: "DeadLetter") -> None:
        """A kind is a reason and what the message begins with: the field, if one is at fault."""
        file, line, fault = letter
        subject, colon, _ = fault.message.partition(": ")
        kind = f"{fault.reason}: {subject}" if colon else str(fault.reason)
        self._kinds[kind] += 1
        if self._kinds[kind] <= _SHOWN:
            print(f"{file}: line {line}: {fault.reason}: {fault.message}", file=sys.stderr)
        elif self._kinds[kind] == _SHOWN + 1:
            print(f"{file}: line {line}: {kind}: from here on, only counted", file=sys.stderr)

    def _sum_up_errors(self) -> None:
        for kind, count in self._kinds.most_common():
            if count > _SHOWN:
                print(f"{counted(count, 'row')} in all: {kind}", file=sys.stderr)

    def require_usable(self) -> None:
        if not self._usable:
            self._sum_up_errors()
            raise Fatal("No row was usable." if self._rows else "The input has no rows.")

    def summarise(self, offline: "Offline", predicts: bool) -> None:
        engine = offline.engine
        self._sum_up_errors()
        predictions = f"{counted(self._predictions, 'prediction')}, " if predicts else ""
        log.info(
            f"Read {counted(self._rows, 'row')}: {predictions}"
            f"{counted(self._kinds.total(), 'dead letter')}. "
            f"The model holds {counted(engine.model.examples, 'example')}."
        )
        for warning in twins(engine.model.class_weights()):
            log.warning("%s", warning)
        if offline.reuses:
            log.warning("%s", reused_ids(offline.reuses))
        timeless = engine.learn and not engine.config.events.timed
        if timeless and engine.model.spec.half_life.in_seconds:
            log.warning("Without events.time, no time passes in a file, so nothing was forgotten.")
