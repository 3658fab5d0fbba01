"""Feeds files to the engine as a test, and sums up the run."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.evaluation.clues import Clue, clues_to_classes
from streamnb.evaluation.findings import Findings, PooledFindings
from streamnb.evaluation.tenants import subject
from streamnb.evaluation.tester import Tester
from streamnb.evaluation.wording import Result, dead_letter_line, listed
from streamnb.events.checked import NO_TENANT
from streamnb.fields.field import Value
from streamnb.fields.values import scalar, shown
from streamnb.files import Rows
from streamnb.model.model import Model
from streamnb.pipeline.engine import gc_paused
from streamnb.pipeline.offline import DeadLetter, Offline
from streamnb.pipeline.ordering import Ordering
from streamnb.pipeline.router import Pass, Routed
from streamnb.pipeline.sketch import Sketch
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Key

_SHOWN = 5


class Evaluation:
    """Test-then-train from an empty model, or with a snapshot a test of that frozen model."""

    def __init__(
        self,
        config: Config,
        files: Sequence[str],
        snapshot: Snapshot | None = None,
        shuffle: bool = False,
        tenant: str | None = None,
    ) -> None:
        """With `tenant`, only the rows of that one count."""
        self._lacked = _lacked_features(config, snapshot) if snapshot else []
        self._training = Sketch(snapshot.ledger.rows if snapshot else None)
        models = snapshot.models_to_read(Settings.of(config)) if snapshot else None
        self._tester = router = Tester(config, models, tenant)
        self._frozen, self._tenant = snapshot is not None, tenant
        self._is_pooled = config.events.tenant is not None and tenant is None
        self.config, self._files = config, list(files)
        self._offline, self._shuffled = Offline(router), shuffle
        by_time = config.events.time is not None and not shuffle
        self._ordering = Ordering(config, by_time, shuffle) if by_time or shuffle else None
        kind = PooledFindings if self._is_pooled else Findings
        is_late = config.labels.window is not None
        self._findings = {target: kind(is_late) for target in config.events.targets}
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
    def finish(self, chosen: str | None = None) -> list[Result]:
        """A result for each label field that had examples. Raises `Fatal` if none had.

        `chosen` is a class to look at in place of the rarest.
        """
        if self._ordering:
            for batch in self._ordering.batches():
                self._score(*batch)
            self._ordering.close()
        self._observe(self._offline.end_windows(), [], [])
        self._offline.close()
        self._tester.close()
        spelled = {target: self._spelled(target, chosen) for target in self._findings}
        reports = {target: own.report(spelled[target]) for target, own in self._findings.items()}
        if not any(report["examples"] for report in reports.values()):
            raise Fatal(self._why_no_examples())
        if chosen and not any(spelled.values()):
            raise Fatal(f"--class: no example has the class {shown(chosen)}.")
        return [self._result(target, own) for target, own in reports.items() if own["examples"]]

    def model(self, target: str | None = None) -> Model:
        """That of a label field, or of the first. Where the tenants are pooled, an empty one."""
        key = Key(self._tenant or NO_TENANT, target or self.config.events.targets[0])
        return self._tester.models.to_read(key)

    def clues(self, result: Result) -> dict[str, list[Clue]]:
        return clues_to_classes(self.model(result.get("target")), self.config.features)

    def _result(self, target: str, report: Result) -> Result:
        in_time_order = self._tester.in_time_order and not self._shuffled
        report["sorted_by_class"] &= not in_time_order
        run = {
            "name": self.config.name,
            "files": self._files,
            "frozen": self._frozen,
            "shuffled": self._shuffled,
            "in_time_order": in_time_order,
            "rows": self._rows,
            "repeats": self._tester.repeats[target].count,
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
            learned = report["classes"] if self._is_pooled else self.model(target).class_weights()
            lacked = [label for label in report["classes"] if label not in learned]
            run["snapshot_lacks"] = {"features": self._lacked, "classes": lacked}
        return subject(self.config, target, self._tenant) | run | report

    def _spelled(self, target: str, label: str | None) -> str | None:
        """As this label field's class is, if it has one."""
        key_for = self.model(target).classes.key_for
        wanted = key_for(scalar(label) or "")
        return next((own for own in self._findings[target].labels if key_for(own) == wanted), None)

    def _score(self, values: Sequence[Value], lines: Sequence[int], files: Sequence[str]) -> None:
        self._observe(self._offline.outcomes(values, lines, files), lines, files)

    def _observe(
        self, batches: Iterable[Routed], lines: Sequence[int], files: Sequence[str]
    ) -> None:
        """The batches do their work as they are taken."""

        def count(done: Pass) -> None:
            self._findings[done.key.target].add(done, lines, files)

        self._offline.observe = count
        for _ in batches:
            for findings in self._findings.values():
                findings.end_batch()
        self._refuse(self._offline.dead_letters())

    def _refuse(self, letters: list[DeadLetter]) -> None:
        self._reasons.update(str(letter.fault.reason) for letter in letters)
        for file, line, fault in letters[: _SHOWN - len(self._first)]:
            where = {"file": file, "line": line}
            self._first.append(where | {"reason": str(fault.reason), "message": fault.message})

    def _why_no_examples(self) -> str:
        if not self._rows:
            return "The input has no rows."
        label = " or ".join(map(repr, self.config.events.targets))
        whose = f" of the tenant {shown(self._tenant)}" if self._tenant else ""
        cause = f"No usable row{whose} has a label in the field {label} (events.label)."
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
