"""What `run` and `train` say of the rows that they read."""

import logging
import sys
from typing import TYPE_CHECKING

from streamnb.display import counted, twins
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.pipeline.engine import Engine
    from streamnb.pipeline.offline import DeadLetter

log = logging.getLogger(__name__)


class Tally:
    def __init__(self) -> None:
        self._rows = self._usable = self._dead_letters = self._predictions = 0

    def add(
        self, rows: int, usable: int, dead_letters: list["DeadLetter"], predictions: int = 0
    ) -> None:
        for file, line, fault in dead_letters:
            print(f"{file}: line {line}: {fault.reason}: {fault.message}", file=sys.stderr)
        self._rows += rows
        self._usable += usable
        self._dead_letters += len(dead_letters)
        self._predictions += predictions

    def require_usable(self) -> None:
        if not self._usable:
            raise Fatal("No row was usable." if self._rows else "The input has no rows.")

    def summarise(self, engine: "Engine", predicts: bool) -> None:
        predictions = f"{counted(self._predictions, 'prediction')}, " if predicts else ""
        log.info(
            f"Read {counted(self._rows, 'row')}: {predictions}"
            f"{counted(self._dead_letters, 'dead letter')}. "
            f"The model holds {counted(engine.model.examples, 'example')}."
        )
        for warning in twins(engine.model.class_weights()):
            log.warning("%s", warning)
        timeless = engine.learn and not engine.config.events.timed
        if timeless and engine.model.spec.half_life.in_seconds:
            log.warning("Without events.time, no time passes in a file, so nothing was forgotten.")
