"""Feeds files to the engine as a test, and sums up the run."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from streamnb.compiled.arrays import NONE
from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.evaluation.clues import Clue, clues_to_classes
from streamnb.evaluation.mistakes import ConfidentMistakes
from streamnb.evaluation.scorecard import Scorecard
from streamnb.evaluation.tester import Tester
from streamnb.evaluation.wording import dead_letter_line, listed
from streamnb.fields.field import Value, pick
from streamnb.fields.values import scalar
from streamnb.files import Rows
from streamnb.pipeline.engine import gc_paused
from streamnb.pipeline.offline import DeadLetter, Offline
from streamnb.pipeline.ordering import Ordering
from streamnb.pipeline.router import Pass
from streamnb.pipeline.sketch import Sketch
from streamnb.state.snapshot import Snapshot

_SHOWN = 5


class Evaluation:
    """Test-then-train from an empty model, or with a snapshot a test of that frozen model."""

    def __init__(
        self,
        config: Config,
        files: Sequence[str],
        snapshot: Snapshot | None = None,
        shuffle: bool = False,
    ) -> None:
        self._lacked = _lacked_features(config, snapshot) if snapshot else []
        self._training = Sketch(snapshot.ledger.rows if snapshot else None)
        models = snapshot.models(Settings.of(config)) if snapshot else None
        self._tester = router = Tester(config, models)
        self.model, self._frozen = router.models.only, snapshot is not None
        self.config, self._files = config, list(files)
        self._offline, self._shuffled = Offline(router), shuffle
        by_time = config.events.time is not None and not shuffle
        self._ordering = Ordering(config, by_time, shuffle) if by_time or shuffle else None
        self._scorecard = Scorecard()
        self._mistakes = ConfidentMistakes()
        self._rows = self._left_out = 0
        self._reasons = Counter[str]()
        self._first: list[dict[str, Any]] = []

    @gc_paused()
    def feed(self, file: int, rows: Rows, left_out: Collection[int] = ()) -> None:
        """`left_out` has the lines of rows to pass over."""
        self._rows += len(rows.lines)
        if left_out:
            kept = [row for row, line in enumerate(rows.lines) if line not in left_out]
            self._left_out += len(rows.lines) - len(kept)
            rows = Rows([rows.lines[row] for row in kept], [rows.events[row] for row in kept])
        if self._ordering:
            self._ordering.add(rows.events, rows.lines, self._files[file])
        else:
            self._score(rows.events, rows.lines, [self._files[file]] * len(rows.lines))

    @gc_paused()
    def finish(self, chosen: str | None = None) -> dict[str, Any]:
        """The result, in plain JSON values. Raises `Fatal` if no example was judged.

        `chosen` is a class to look at in place of the rarest.
        """
        if self._ordering:
            for batch in self._ordering.batches():
                self._score(*batch)
            self._ordering.close()
        self._offline.observe = partial(self._count, [], [])
        list(self._offline.end_windows())
        self._refuse(self._offline.dead_letters())
        self._offline.close()
        self._tester.repeats.close()
        labels = self.model.classes.labels
        report = self._scorecard.report(labels, chosen and self._spelled(chosen))
        if not report["examples"]:
            raise Fatal(self._why_no_examples())
        shuffled = self._shuffled
        in_time_order = self._tester.in_time_order and not shuffled
        report["sorted_by_class"] &= not in_time_order
        run = {
            "name": self.config.name,
            "files": self._files,
            "frozen": self._frozen,
            "shuffled": shuffled,
            "in_time_order": in_time_order,
            "rows": self._rows,
            "repeats": self._tester.repeats.count,
            "reused_ids": self._offline.reuses,
            "learned_before": self._offline.examples.known_to(self._training),
            "warnings": list(map(str, self._tester.absences())),
            "left_out": self._left_out,
            "dead_letters": {
                "total": self._reasons.total(),
                "reasons": dict(self._reasons.most_common()),
                "first": self._first,
            },
        }
        if self._frozen:
            learned = self.model.class_weights()
            lacked = [label for label in report["classes"] if label not in learned]
            run["snapshot_lacks"] = {"features": self._lacked, "classes": lacked}
        return run | report | {"confident_mistakes": self._mistakes.report(labels)}

    def clues(self, result: dict[str, Any]) -> dict[str, list[Clue]]:
        return clues_to_classes(self.model, self.config.features)

    def _spelled(self, label: str) -> str:
        """As the model's class is."""
        classes = self.model.classes
        slot = classes.slot_for(scalar(label) or "")
        return label if slot == NONE else classes.labels[slot]

    def _score(self, values: Sequence[Value], lines: Sequence[int], files: Sequence[str]) -> None:
        self._offline.observe = partial(self._count, lines, files)
        list(self._offline.outcomes(values, lines, files))
        self._refuse(self._offline.dead_letters())

    def _count(self, lines: Sequence[int], files: Sequence[str], done: Pass) -> None:
        outcome = done.outcome
        if len(outcome.judged.rows):
            logs = outcome.judged.distributions
            self._scorecard.add(outcome.judged.verdicts, logs.shape[1], logs)
            self._mistakes.add(outcome, pick(lines, done.rows), pick(files, done.rows))

    def _refuse(self, letters: list[DeadLetter]) -> None:
        self._reasons.update(str(letter.fault.reason) for letter in letters)
        for file, line, fault in letters[: _SHOWN - len(self._first)]:
            where = {"file": file, "line": line}
            self._first.append(where | {"reason": str(fault.reason), "message": fault.message})

    def _why_no_examples(self) -> str:
        if not self._rows:
            return "The input has no rows."
        label = self.config.events.label
        cause = f"No usable row has a label in the field {label!r} (events.label)."
        if self._reasons.total() == self._rows:
            cause = "No row was usable."
        elif self._left_out:
            cause = "No labelled row is usable under both configs. Evaluate each alone to see why."
        return "\n".join(
            [cause, *map(str, self._tester.absences()), *map(dead_letter_line, self._first)]
        )


def _lacked_features(config: Config, snapshot: Snapshot) -> list[str]:
    held = snapshot.settings.features
    lacked = [name for name in config.features if name not in held]
    if len(lacked) == len(config.features):
        raise Fatal(f"The snapshot has none of the config's features. It has {listed(list(held))}.")
    return lacked
