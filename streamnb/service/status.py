"""What the service knows of itself, for its log and its monitoring."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamnb.errors import Reason
from streamnb.model.arrays import Floats, Ints
from streamnb.model.model import Model

OUTCOMES = ("labelled", "unlabelled", "dead_letter", "skipped")
LATENCY_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)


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
    scored: int = 0
    predictions: int = 0
    timestamps: list[Floats] = field(default_factory=list)
    """Those of the records that were given a prediction. Kept for one transaction only."""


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
    model: dict[str, Any] = field(default_factory=dict)
    snapshot_time: float | None = None
    """When the snapshot on disk was last known to hold all of the model."""

    def committed(self, tally: Tally) -> None:
        total = self.total
        self.total = Tally(
            total.events + tally.events,
            total.dead_letters + tally.dead_letters,
            total.missing + tally.missing,
            total.strays + tally.strays,
            total.scored + tally.scored,
            total.predictions + tally.predictions,
        )
        self.transactions += 1
        if tally.timestamps:
            waits = np.maximum(time.time() - np.concatenate(tally.timestamps), 0)
            waits = waits[~np.isnan(waits)]
            counts, seconds = self.latencies
            more = np.bincount(np.searchsorted(LATENCY_BOUNDS, waits), minlength=len(counts))
            self.latencies = counts + more, seconds + float(waits.sum())

    def describe(self, model: Model) -> None:
        sizes = model.sizes()
        self.model = {
            "examples": model.examples,
            "classes": int(np.count_nonzero(model.classes.support)),
            "temperature": model.temperature,
            "refined": model.refined,
            "values": {name: size.values for name, size in sizes.items()},
            "bytes": {name: size.bytes for name, size in sizes.items()},
            "refinement_bytes": model.refinement_size().bytes,
            "quality": model.quality_report(),
        }
