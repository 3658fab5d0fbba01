"""Feeds files to a judged model, and sums up the run."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamnb.config import Config
from streamnb.engine import BATCH_ROWS, Engine
from streamnb.errors import BadEvent, Fatal
from streamnb.evaluation.judge import WEIGHTLESS, JudgedModel
from streamnb.evaluation.wording import dead_letter_line, listed
from streamnb.events.decode import Events
from streamnb.events.parse import Value
from streamnb.files import Rows
from streamnb.labels.arrivals import unmatched
from streamnb.labels.join import Join
from streamnb.labels.pending import Pending
from streamnb.labels.teach import batch_of
from streamnb.model.batch import Floats
from streamnb.model.settings import Settings
from streamnb.offline import Offline
from streamnb.state.snapshot import Snapshot

_SHOWN = 5
_LINES = 1 << 40  # the join keeps one number for a row: its file times this, plus its line


class _Engine(Engine):
    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """A row of weight 0 is judged too, but for the join, where it takes a label back."""
        events = super().read(values, timestamps)
        if self.config.labels.window is None:
            events.weights[events.weights == 0] = WEIGHTLESS
        return events


class Evaluation:
    """Test-then-train from an empty model, or with a snapshot a test of that frozen model."""

    def __init__(
        self, config: Config, files: Sequence[str], snapshot: Snapshot | None = None
    ) -> None:
        self.model = JudgedModel(Settings.of(config), snapshot)
        self._lacked = _lacked_features(config, snapshot) if snapshot else []
        self._config, self._files = config, list(files)
        self._pending = Pending(None)
        self._offline = Offline(_Engine(config, self.model), pending=self._pending)
        self._rows = 0
        self._reasons = Counter[str]()
        self._first: list[dict[str, Any]] = []

    def feed(self, file: int, rows: Rows) -> None:
        places = [file * _LINES + line for line in rows.lines]
        faults: dict[int, BadEvent] = {}
        for first, outcome in self._offline.outcomes(rows.events, places):
            faults |= {places[first + row]: bad for row, bad in outcome.events.faults.items()}
        self._rows += len(places)
        self._refuse(sorted(faults.items()) + self._offline.unmatched())

    def finish(self) -> dict[str, Any]:
        """The result, in plain JSON values. Raises `Fatal` if no example was judged."""
        self._end_windows()
        self._pending.close()
        report = self.model.scorecard.report(self.model.bayes.classes.labels)
        if not report["examples"]:
            raise Fatal(self._why_no_examples())
        dead = {"total": self._reasons.total(), "reasons": dict(self._reasons.most_common())}
        run = {"name": self._config.name, "files": self._files, "frozen": self.model.frozen}
        if self.model.frozen:
            learned = self.model.bayes.classes.weights(1.0)
            labels = [label for label in report["classes"] if label not in learned]
            run["snapshot_lacks"] = {"features": self._lacked, "classes": labels}
        return run | {"rows": self._rows, "dead_letters": dead | {"first": self._first}} | report

    def _end_windows(self) -> None:
        """No more labels will come, so what still waits gets the default or stays unmatched."""
        join, ended = Join(self._config, self._pending, holds=lambda _: True), False
        while not ended:
            ended = join.expire(math.inf, 0, BATCH_ROWS)
            if steps := join.take_steps():
                earlier = {row: step.event.opinion for row, step in enumerate(steps)}
                batch, published = batch_of(self._offline.engine, steps), np.zeros(len(steps), bool)
                self.model.process(batch, self._config.output, published, earlier)
            labels = join.take_unmatched()
            self._refuse([(at.offset, unmatched(self._config, id)) for id, _, at in labels])
            self._pending.write(self._pending.changes(), 0)

    def _refuse(self, faults: list[tuple[int, BadEvent]]) -> None:
        self._reasons.update(str(fault.reason) for _, fault in faults)
        for place, fault in faults[: _SHOWN - len(self._first)]:
            where = {"file": self._files[place // _LINES], "line": place % _LINES}
            self._first.append(where | {"reason": str(fault.reason), "message": fault.message})

    def _why_no_examples(self) -> str:
        if not self._rows:
            return "The input has no rows."
        label = self._config.events.label
        cause = f"No usable row has a label in the field {label!r} (events.label)."
        if self._reasons.total() == self._rows:
            cause = "No row was usable."
        return "\n".join([cause, *map(dead_letter_line, self._first)])


def _lacked_features(config: Config, snapshot: Snapshot) -> list[str]:
    held = snapshot.settings.features
    lacked = [name for name in config.features if name not in held]
    if len(lacked) == len(config.features):
        raise Fatal(f"The snapshot has none of the config's features. It has {listed(list(held))}.")
    return lacked
