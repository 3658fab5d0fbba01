"""Feeds files to the engine as a test, and sums up the run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.evaluation.scorecard import Scorecard
from streamnb.evaluation.wording import dead_letter_line, listed
from streamnb.files import Rows
from streamnb.pipeline.engine import Engine, Outcome
from streamnb.pipeline.offline import DeadLetter, Offline, dead_letters
from streamnb.pipeline.shuffle import Shuffle
from streamnb.settings import Settings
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
        model = snapshot.model(Settings.of(config)) if snapshot else None
        engine = Engine(config, model, learn=snapshot is None, test=True)
        self.model, self._frozen = engine.model, snapshot is not None
        self._config, self._files = config, list(files)
        self._feeder = Shuffle(engine) if shuffle else Offline(engine)
        self._scorecard = Scorecard()
        self._rows = 0
        self._reasons = Counter[str]()
        self._first: list[dict[str, Any]] = []

    def feed(self, file: int, rows: Rows) -> None:
        self._rows += len(rows.lines)
        if isinstance(self._feeder, Shuffle):
            self._refuse(self._feeder.add(rows.events, rows.lines, self._files[file]))
        else:
            outcomes = self._feeder.outcomes(rows.events, rows.lines, self._files[file])
            self._score(outcomes, rows.lines, self._files[file])

    def finish(self) -> dict[str, Any]:
        """The result, in plain JSON values. Raises `Fatal` if no example was judged."""
        if isinstance(self._feeder, Shuffle):
            for outcome, letters in self._feeder.outcomes():
                self._count(outcome, letters)
        else:
            self._score(self._feeder.end_windows(), [], "")
        self._feeder.close()
        report = self._scorecard.report(self.model.classes.labels)
        if not report["examples"]:
            raise Fatal(self._why_no_examples())
        dead = {"total": self._reasons.total(), "reasons": dict(self._reasons.most_common())}
        run = {"name": self._config.name, "files": self._files, "frozen": self._frozen}
        if self._frozen:
            learned = self.model.class_weights()
            labels = [label for label in report["classes"] if label not in learned]
            run["snapshot_lacks"] = {"features": self._lacked, "classes": labels}
        return run | {"rows": self._rows, "dead_letters": dead | {"first": self._first}} | report

    def _score(self, outcomes: Iterable[Outcome], lines: Sequence[int], file: str) -> None:
        for outcome in outcomes:
            self._count(outcome, dead_letters(outcome, lines, file))

    def _count(self, outcome: Outcome, letters: list[DeadLetter]) -> None:
        if len(outcome.judged.rows):
            self._scorecard.add(outcome.judged.verdicts, outcome.judged.distributions)
        self._refuse(letters)

    def _refuse(self, letters: list[DeadLetter]) -> None:
        self._reasons.update(str(letter.fault.reason) for letter in letters)
        for file, line, fault in letters[: _SHOWN - len(self._first)]:
            where = {"file": file, "line": line}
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
