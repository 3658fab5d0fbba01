"""What the service knows of itself, for its log and its monitoring."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Floats, Ints
from streamnb.config import Config
from streamnb.display import visible
from streamnb.errors import Reason
from streamnb.events.checked import NO_TENANT
from streamnb.model.figures import report_of
from streamnb.model.model import Model
from streamnb.pipeline.router import Pass
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Key, Models

OUTCOMES = ("labelled", "unlabelled", "dead_letter", "skipped")
LATENCY_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)
UNFAMILIAR = 0.05
"""A familiarity below this is counted. It is fixed, so that the usual share is known: 5%."""

OTHER = "(other)"
"""Stands for the classes that are not counted by name."""
MOST_NAMES, LONGEST_NAME = 100, 64
LEAST_EXAMPLES = 10  # so that a stray text in one event's label is never shown
_COUNTING_SHARE = 0.001  # of the loop's time


@dataclass
class Tally:
    """Counts of one transaction, or of all that were committed."""

    events: Counter[str] = field(default_factory=Counter)
    """Input records by their outcome, one of `OUTCOMES`."""
    dead_letters: Counter[Reason] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    """For each feature, how many of the scored events lacked it."""
    strays: Counter[str] = field(default_factory=Counter)
    """For each feature, how many numbers were left out of its sums."""
    tokens: Counter[str] = field(default_factory=Counter)
    """For each feature, how many tokens were scored."""
    unknown_tokens: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)
    """Predictions by the class that they named."""
    reused_ids: int = 0
    """Events that came with the id of a held event that has other features."""
    abstentions: int = 0
    rated: int = 0
    """Predictions that had a familiarity."""
    unfamiliar: int = 0
    scored: int = 0
    predictions: int = 0
    timestamps: list[Floats] = field(default_factory=list)
    """Those of the records that were given a prediction. Kept for one transaction only."""

    def count_decisions(self, done: Pass, named: bool) -> None:
        """With `named`, a class is counted with its label field. A tenant's are never shown."""
        model, outcome, prefix = done.model, done.outcome, f"{done.key.target}=" * named
        made, classes = outcome.predictions, model.classes
        counts = np.bincount(made.answers[made.scored] + 1, minlength=1)  # NONE comes first
        self.abstentions += int(counts[0])
        familiarity = made.scores.familiarity[made.scored]
        self.rated += int(np.count_nonzero(familiarity >= 0))
        self.unfamiliar += int(np.count_nonzero(familiarity < UNFAMILIAR))
        for slot in np.flatnonzero(counts[1:]).tolist():
            is_shown = classes.support[slot] >= LEAST_EXAMPLES and not done.key.tenant
            name = prefix + classes.labels[slot] if is_shown else OTHER
            self.answers[name] += int(counts[slot + 1])
        for name, known in zip(model.definitions, made.scores.known[:, 0].tolist(), strict=True):
            if isinstance(column := made.columns[name], Tokens):
                tokens = int(np.diff(column.bounds) @ outcome.batch.scored)
                self.tokens[name] += tokens
                self.unknown_tokens[name] += tokens - known


@dataclass
class Status:
    """The loop writes, and any thread may read: a part is replaced whole, never changed."""

    started: float = field(default_factory=time.time)
    beat: float = field(default_factory=time.monotonic)
    """When the loop last turned."""
    ready: bool = False
    total: Tally = field(default_factory=Tally)
    transactions: int = 0
    recoveries: int = 0
    latencies: tuple[Ints, float] = field(
        default_factory=lambda: (np.zeros(len(LATENCY_BOUNDS) + 1, np.int64), 0.0)
    )
    """From a record's timestamp to its prediction's commit: each bucket's count, and the sum."""
    lag: dict[tuple[str, int], int] = field(default_factory=dict)
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By label field, which is "" unless `events.label` is a list."""
    tenants: int | None = None
    memory: int | None = None
    """What counts against `max_memory`."""
    snapshot_time: float | None = None
    """When the snapshot on disk was last known to hold all of the model."""
    pending: int | None = None
    """How many ids this worker's partitions of the join hold."""
    _next_count: float = 0.0

    def committed(self, tally: Tally) -> None:
        total = self.total
        self.total = Tally(
            events=total.events + tally.events,
            dead_letters=total.dead_letters + tally.dead_letters,
            missing=total.missing + tally.missing,
            strays=total.strays + tally.strays,
            tokens=total.tokens + tally.tokens,
            unknown_tokens=total.unknown_tokens + tally.unknown_tokens,
            answers=_with_answers(total.answers, tally.answers),
            reused_ids=total.reused_ids + tally.reused_ids,
            abstentions=total.abstentions + tally.abstentions,
            rated=total.rated + tally.rated,
            unfamiliar=total.unfamiliar + tally.unfamiliar,
            scored=total.scored + tally.scored,
            predictions=total.predictions + tally.predictions,
        )
        self.transactions += 1
        if tally.timestamps:
            waits = np.maximum(time.time() - np.concatenate(tally.timestamps), 0)
            waits = waits[~np.isnan(waits)]
            counts, seconds = self.latencies
            more = np.bincount(np.searchsorted(LATENCY_BOUNDS, waits), minlength=len(counts))
            self.latencies = counts + more, seconds + float(waits.sum())

    def count_pending(self, count: Callable[[], int]) -> None:
        """Counting scans an index, so the longer it takes, the more seldom it is done."""
        if (began := time.monotonic()) >= self._next_count:
            self.pending = count()
            self._next_count = began + (time.monotonic() - began) / _COUNTING_SHARE

    def describe(
        self, model: Model, target_precision: float | None = None, target: str = ""
    ) -> None:
        sizes = model.sizes()
        described = {
            "examples": model.examples,
            "classes": int(np.count_nonzero(model.classes.support)),
            "temperature": model.temperature,
            "refined": model.refined,
            "values": {name: size.values for name, size in sizes.items()},
            "bytes": {name: size.bytes for name, size in sizes.items()},
            "refinement_bytes": model.refinement_size().bytes,
            "quality": model.quality_report(),
            "threshold": target_precision and model.track_record.threshold(target_precision),
        }
        self.models = self.models | {target: described}

    def describe_all(self, config: Config, models: Models) -> None:
        """But for tenants' figures, which take too long to add up in the loop."""
        self.memory = models.nbytes
        if config.events.tenant:
            self.tenants = len(models.tenants)
            return
        for target, own in config.by_target().items():
            name = target if config.events.lists_targets else ""
            self.describe(models.to_read(Key(NO_TENANT, target)), own.output.target_precision, name)
        models.settle()

    def describe_tenants(self, snapshot: Snapshot) -> None:
        """All together. Their classes are their own, and so are left out."""
        events, models = snapshot.settings.events, {}
        if events is None or events.tenant is None:
            return
        for target in events.targets:
            own = [part.summary for key, part in snapshot.parts.items() if key.target == target]
            quality = report_of(summary.counts() for summary in own)
            unnamed: dict[str, Any] = {"classes": {}, "rare_class": None, "macro_f1": None}
            models[target if events.lists_targets else ""] = {
                "examples": sum(summary.examples for summary in own),
                "quality": {window: figures | unnamed for window, figures in quality.items()},
            }
        self.models = models


def _with_answers(total: Counter[str], more: Counter[str]) -> Counter[str]:
    """Labels come from events, so their names are made plain, short and few."""
    total = total.copy()
    for label, count in more.most_common():
        name = visible(label[:LONGEST_NAME])
        has_room = name in total or len(total) - (OTHER in total) < MOST_NAMES
        total[name if has_room else OTHER] += count
    return total
