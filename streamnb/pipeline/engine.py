"""One model's way from events to an outcome. Nothing else scores or teaches a model."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, has_any
from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import BadEvent
from streamnb.events.decode import Events
from streamnb.fields.field import Faults, pick
from streamnb.fields.values import identifier
from streamnb.join.steps import Steps
from streamnb.model.batch import Batch, Receipts, Request
from streamnb.model.decision.horizon import is_one_sided
from streamnb.model.model import Model
from streamnb.model.quality import Verdicts
from streamnb.model.track_record import Outcomes
from streamnb.output.encode import Predictions
from streamnb.pipeline import batching, decisions
from streamnb.pipeline.admission import Admission
from streamnb.pipeline.batching import Work
from streamnb.pipeline.forecasts import Forecasts
from streamnb.pipeline.judging import Judged, judge
from streamnb.pipeline.teaching import Teaching

BATCH_ROWS = 8192
"""The most rows to give the engine at once. More would gain no speed."""
SHORT_BATCH_ROWS = 2048
"""Enough to share the fixed cost of a pass."""

_TENANTS_ROWS = 2 * BATCH_ROWS  # each tenant's pass has a fixed cost, which its rows share
_BATCH_TOKENS = 8192  # a small embedding model takes about half a second over these
_FEW_LISTED = 256  # classes in a prediction: a batch's JSON then has about 100 MB
_NO_ROWS = np.zeros(0, np.int64)


def batch_rows(config: Config) -> int:
    """Fewer where texts are embedded or many classes listed, which bounds its time and memory."""
    tokens = sum(feature.embedded_tokens for feature in config.features.values())
    if tokens:
        return max(_BATCH_TOKENS // tokens, 1)
    if config.events.tenant:
        return _TENANTS_ROWS
    listed = (config.output.top_k or config.model.max_classes) * len(config.events.targets)
    return BATCH_ROWS if listed <= _FEW_LISTED else SHORT_BATCH_ROWS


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


class Outcome(NamedTuple):
    events: Events
    faults: Faults
    """Those of its rows of the events, with labels that may not become a class."""
    predictions: Predictions
    batch: Batch
    receipts: Receipts
    judged: Judged
    work: Work
    forecasts: list[bytes]
    """For the rows that were held."""
    steps: Steps | None = None
    histories: Sequence[bytes] = ()
    """For each step, what the join is to keep of it."""

    def event(self, row: int) -> tuple[str | None, dict[str, Any], int]:
        """For a row of the batch: the event's id and values, and its row of the events, or NONE."""
        own, late = int(self.work.rows[row]), self.work.late
        if own == NONE and late and self.steps:
            return *self.steps.event(int(late.steps[late.rows.searchsorted(row)])), NONE
        values = {name: column[own] for name, column in self.events.values.items()}
        return identifier(self.events.ids[own]), values, own


class Engine:
    def __init__(
        self, config: Config, model: Model | None = None, learn: bool = True, test: bool = False
    ) -> None:
        """Without `learn`, the model stays as it is, and every event is published.

        With `test`, nothing is published, and every label is judged by all the probabilities.
        """
        self.config = config
        self.model = model or Model(Settings.of(config).spec())
        self.learn, self._test = learn, test
        self.reads_labels = learn or test
        self._top_k = 1 if test and not config.output.thresholds else None

    def refused(self, parts: Sequence[Events]) -> list[Faults]:
        """The faults that `process` would find in these events, if none had a join to wait for."""
        admission = self._admission()
        return [_admit(admission, part, self._examples(part)) | part.faults for part in parts]

    def process(self, events: Events, held: Ints = _NO_ROWS, steps: Steps | None = None) -> Outcome:
        """Score the events, and learn the labelled ones but for those that are `held` for a join.

        The join's steps are taken between them.
        """
        taught = self._examples(events)
        taught[held] = False
        if steps:
            return self._process_with(steps, events, held, taught)
        if has_any(taught):
            events = events.refusing(_admit(self._admission(), events, taught))
        scored = events.usable & events.featured
        return self._run(events, batching.of_events(events, scored, taught & scored), held)

    def teach(self, batch: Batch, verdicts: Verdicts, chosen: Sequence[str | None]) -> None:
        """Learn what another worker has learned. The verdicts' choices are indices in `chosen`."""
        scores, slots, _ = self.model.process(batch, Request(batch.scored, top_k=1))
        slot_for = self.model.classes.slot_for
        known = np.array([NONE if label is None else slot_for(label) for label in chosen])
        verdicts = verdicts._replace(actual=slots, choices=known[verdicts.choices])
        self._track(verdicts, batch.weights, scores.ticks)
        self.model.record(verdicts)

    def _admission(self) -> Admission:
        return Admission(self.config, self.model.classes)

    def _examples(self, events: Events) -> Bools:
        """The rows that would teach something, or in a test are to be judged."""
        examples: Bools = events.usable & events.featured & events.labelled & self.reads_labels
        return examples if self._test else examples & (events.weights != 0)

    def unlisted(self, events: Events) -> Faults:
        admission, labels = self._admission(), filter(None, set(events.labels))
        faults = {label: fault for label in labels if (fault := admission.unlisted(label))}
        return _by_row(faults, events, (events.labelled & (events.weights != 0)).nonzero()[0])

    def _process_with(self, steps: Steps, events: Events, held: Ints, taught: Bools) -> Outcome:
        config, rows = self.config, taught.nonzero()[0]
        teaching = Teaching(steps, self.model, self._admission())
        examples: Any = zip(rows.tolist(), pick(events.labels, rows), strict=True)
        events = events.refusing(teaching.plan(config.labels, examples))
        scored = events.usable & events.featured
        taught &= scored
        work = batching.of_steps(config.features, self.model, teaching, events, scored, taught)
        outcome = self._run(events, work, work.places[held])
        assert work.late is not None
        histories = teaching.histories(outcome.receipts.take(work.late.rows))
        return outcome._replace(steps=steps, histories=histories)

    def _run(self, events: Events, work: Work, held: Ints) -> Outcome:
        """`held` are rows of the batch."""
        batch, signs, rows, _, late = work
        output, classes = self.config.output, self.model.classes
        published = self._published(events, work)
        if not self.learn:
            batch = replace(batch, weights=np.zeros(len(rows)))
        scores, slots, receipts = self.model.process(batch, self._request(published, held))
        choices = decisions.choose(scores, output, classes)
        judged = judge(scores, choices, slots, signs, batch.times, late, classes)
        thresholds = self._thresholds(judged, batch.weights, scores.ticks)
        answered = decisions.answered(choices, output, thresholds)
        if len(judged.rows):
            judged = judged.with_answers(answered)
        if len(judged.rows) and self.learn:
            self.model.record(judged.verdicts)
        forecasts = []
        if len(held):
            forecasts = Forecasts.of(scores, choices, answered, held).encode(classes)
        scored = published.nonzero()[0]
        answers, probabilities = np.where(answered, choices.slots, NONE), choices.probabilities
        made = Predictions(rows[scored], scored, batch.columns, scores, answers, probabilities)
        return Outcome(events, events.faults, made, batch, receipts, judged, work, forecasts)

    def _thresholds(self, judged: Judged, weights: Floats, ticks: Ints) -> Floats | float:
        """Add the verdicts to the track record. Returns what it asks of each row's confidence."""
        target = self.config.output.target_precision
        if not target and len(judged.rows) == 0:
            return 0.0
        thresholds = self._track(judged.verdicts, weights[judged.rows], ticks[judged.rows])
        return thresholds[judged.rows.searchsorted(np.arange(len(ticks)))] if target else 0.0

    def _published(self, events: Events, work: Work) -> Bools:
        if self._test:
            return np.zeros(len(work.rows), np.bool_)
        if self.config.output.predict_labelled or not self.learn or len(events) == 0:
            return work.batch.scored
        return work.batch.scored & ~events.labelled[work.rows]

    def _request(self, published: Bools, held: Ints) -> Request:
        output = self.config.output
        listed = published | bool(output.thresholds)
        listed[held] = True
        explained = published if output.explain and has_any(published) else None
        top_k = self._top_k or decisions.classes_needed(output)
        return Request(listed, top_k, explained, output.explain, distributions=self._test)

    def _track(self, verdicts: Verdicts, weights: Floats, ticks: Ints) -> Floats:
        """Returns the threshold that `target_precision` asks for before each verdict, and after."""
        # A one-sided label cannot judge a choice. Its probability stands in, at twice its doubt.
        one_sided, hits = is_one_sided(ticks, verdicts.actual), verdicts.choices == verdicts.actual
        right = np.where(one_sided, verdicts.confidences**2, hits)
        outcomes = Outcomes(verdicts.confidences, right, weights, ticks)
        return self.model.track_record.update(outcomes, self.config.output.target_precision or 0.0)


def _admit(admission: Admission, events: Events, taught: Bools) -> Faults:
    rows = taught.nonzero()[0]
    labels = filter(None, dict.fromkeys(pick(events.labels, rows)))
    new = filterfalse(admission.classes.holds, labels)
    faults = {label: fault for label in new if (fault := admission.admit(label))}
    return _by_row(faults, events, rows)


def _by_row(faults: Mapping[str, BadEvent], events: Events, rows: Ints) -> Faults:
    """From the faults of labels to those of these rows."""
    labels = zip(rows.tolist(), pick(events.labels, rows), strict=True) if faults else ()
    return {row: faults[label] for row, label in labels if label and label in faults}
