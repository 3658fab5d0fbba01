"""The one way through: values in, predictions out. Files and Kafka differ only at its two ends."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.events import values as read
from streamnb.events.decode import Events, decode
from streamnb.events.encode import encode
from streamnb.events.parse import Value
from streamnb.events.sources import Sources
from streamnb.model.batch import Batch, Bools, Floats, Ints
from streamnb.model.classes import fold
from streamnb.model.model import Model, Scores
from streamnb.model.ranking import NONE
from streamnb.model.settings import Settings

BATCH_ROWS = 2048
"""The most rows to give the engine at once. More would only spill out of the CPU's cache."""
_EMPTIED_CLASSES = 1000  # an emptied class keeps its slot, so their number needs a bound too


@contextmanager
def gc_paused() -> Iterator[None]:
    """A batch makes many short-lived containers and no cycles. Scanning them doubles its cost."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@dataclass
class Outcome:
    events: Events
    batch: Batch
    scores: Scores
    published: Ints
    """The rows of `events` that get a prediction."""
    scored: Ints
    """For each of those, its row in `batch` and `scores`."""


class Engine:
    def __init__(self, config: Config, model: Model | None = None, learn: bool = True) -> None:
        """With `learn` off, every event is published, and the model never changes."""
        self.config = config
        self.model = model or Model(Settings.of(config))
        self.learn = learn
        listed = filter(None, map(read.scalar, config.model.classes or ()))
        self._allowed = {fold(label, config.model.case_sensitive): label for label in listed}
        default = read.scalar(config.labels.default)
        if default and not self._is_allowed(default):
            raise Fatal(f"labels.default is {default!r}, which model.classes lacks.")

    @gc_paused()
    def classify(self, values: Sequence[Value], sources: Sources | None = None) -> list[bytes]:
        return self.encode(self.process(self.read(values)), sources)

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """Check each event whole. `timestamps` stand in where an event has no time."""
        events = decode(self.config, values)
        if self._allowed:  # the config is where a listed class was first spelled
            events.labels = list(map(cache(self._as_listed), events.labels))
        if timestamps is not None:
            events.times = np.where(np.isnan(events.times), timestamps, events.times)
        return events

    def batch(self, events: Events) -> tuple[Batch, Bools]:
        """Admit the labels. Returns what the model is to do, and which rows are published."""
        slots = self._admit(events) if self.learn else np.full(len(events), NONE)
        score = events.usable & events.featured
        weights = np.where(score & (slots != NONE), np.nan_to_num(events.weights, nan=1.0), 0.0)
        everything = self.config.output.predict_labelled or not self.learn
        published = score if everything else score & ~events.labelled
        return Batch(events.columns, score, slots, weights, events.times), published

    def process(self, events: Events) -> Outcome:
        return self.run(events, *self.batch(events))

    def run(self, events: Events, batch: Batch, published: Bools) -> Outcome:
        scores = self.model.process(batch, self.config.output, published)
        rows = np.flatnonzero(published)
        return Outcome(events, batch, scores, rows, rows)

    def encode(self, outcome: Outcome, sources: Sources | None = None) -> list[bytes]:
        """A prediction for each published row."""
        classes, events, rows = self.model.bayes.classes, outcome.events, outcome.published
        return encode(self.config, classes, events, rows, outcome.scores, outcome.scored, sources)

    def _admit(self, events: Events) -> Ints:
        """The slot of each row's class. A label that may not become a class is a fault."""
        labels = events.labels.copy()
        for row in np.flatnonzero(events.labelled & ~(events.usable & (events.weights != 0))):
            labels[row] = None
        slots: dict[str | None, int] = {None: NONE}
        refused: dict[str | None, BadEvent] = {}
        classes = self.model.bayes.classes
        revived: set[int] = set()  # emptied classes, which these rows will bring back into use
        for label in filter(None, dict.fromkeys(labels)):
            if fault := self._refusal(label, revived):
                slots[label], refused[label] = NONE, fault
                continue
            slots[label] = classes.register(label)
            if not classes.knows(label):
                revived.add(slots[label])
        if refused:
            events.faults |= {row: refused[x] for row, x in enumerate(labels) if x in refused}
        return np.fromiter(map(slots.__getitem__, labels), np.int64, len(labels))

    def _as_listed(self, label: str | None) -> str | None:
        return label and self._allowed.get(fold(label, self.config.model.case_sensitive), label)

    def _is_allowed(self, label: str) -> bool:
        return not self._allowed or fold(label, self.config.model.case_sensitive) in self._allowed

    def _refusal(self, label: str, revived: set[int]) -> BadEvent | None:
        classes, limit = self.model.bayes.classes, self.config.model.max_classes
        new = not classes.knows(label) and classes.find(label) not in revived
        no_slot = classes.find(label) is None and len(classes) >= limit + _EMPTIED_CLASSES
        if not self._is_allowed(label):
            reason, problem = Reason.UNKNOWN_CLASS, "is not in model.classes"
        elif new and (classes.in_use + len(revived) >= limit or no_slot):
            reason, problem = Reason.TOO_MANY_CLASSES, f"is a new class past max_classes = {limit}"
        else:
            return None
        return BadEvent(reason, f"{self.config.events.label}: {read.shown(label)} {problem}")
