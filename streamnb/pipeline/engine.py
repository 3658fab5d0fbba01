"""The one way through: events in, outcomes out. Nothing else scores or teaches the model."""

import gc
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import BadEvent
from streamnb.events.decode import Decoder, Events
from streamnb.fields.field import Faults, Value, pick
from streamnb.model.batch import Batch, Receipts, Request
from streamnb.model.model import Model
from streamnb.model.quality import Verdicts
from streamnb.model.track_record import Outcomes
from streamnb.output.encode import Predictions, encode, messages_of
from streamnb.output.messages import Message, Sources
from streamnb.pipeline import batching, decisions
from streamnb.pipeline.admission import Admission
from streamnb.pipeline.batching import Work
from streamnb.pipeline.forecasts import Forecasts
from streamnb.pipeline.join.agenda import Agenda, Refusal
from streamnb.pipeline.join.records import Arrival
from streamnb.pipeline.join.rules import Join
from streamnb.pipeline.judging import Judged, judge

BATCH_ROWS = 2048
"""The most rows to give the engine at once. More would only spill out of the CPU's cache."""

_BATCH_TOKENS = 8192  # a small embedding model takes about half a second over these
_NO_ROWS = np.zeros(0, np.int64)


def batch_rows(config: Config) -> int:
    """Fewer where texts are embedded, so that no batch holds up a commit or a progress report."""
    tokens = sum(feature.embedded_tokens for feature in config.features.values())
    return max(_BATCH_TOKENS // tokens, 1) if tokens else BATCH_ROWS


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


Moment = tuple[Join, float, int, Arrival | None, bytes]
"""What befalls a join, in this order: the clock reaches a time, unless that is NaN; a row of the
events is scored, unless that is NONE; something arrives, with its forecast if it has one yet."""


class Outcome(NamedTuple):
    events: Events
    faults: Faults
    """Those of its rows of the events, with labels that may not become a class."""
    predictions: Predictions
    batch: Batch
    receipts: Receipts
    judged: Judged
    forecasts: list[bytes]
    """For the rows that were held."""
    refusals: Sequence[Refusal] = ()
    agenda: Agenda | None = None
    """With a join, where each row of the batch came from. Without, they are the events' rows."""


class Engine:
    def __init__(
        self, config: Config, model: Model | None = None, learn: bool = True, test: bool = False
    ) -> None:
        """Without `learn`, the model stays as it is, and every event is published.

        With `test`, nothing is published, and every label is judged by all the probabilities.
        """
        self.config, self._decoder = config, Decoder(config)
        self.model = model or Model(Settings.of(config).spec())
        self._unsized = [name for name, each in config.features.items() if each.learns_its_length]
        self.learn, self._test = learn, test
        self.reads_labels = learn or test
        self._top_k = 1 if test and not config.output.thresholds else None

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """Check each event whole. `timestamps` stand in where an event has no time."""
        for name in self._unsized:
            self._decoder.expect(name, self.model.sizes()[name].values)
        events = self._decoder.decode(values, timestamps)
        if self.config.model.classes and self.reads_labels:
            events = events.refusing(self.unlisted(events))
        return events

    def refused(self, parts: Sequence[Events]) -> list[Faults]:
        """The faults that `process` would find in these events, if none had a join to wait for."""
        admission = self._admission()
        return [_admit(admission, part, self._examples(part)) | part.faults for part in parts]

    def process(
        self, events: Events, held: Ints = _NO_ROWS, stamps: Floats | None = None
    ) -> Outcome:
        """Score the events, and learn the labelled ones but for those that are `held` for a join.

        Examples that come with `stamps` from `stamp` may come in any order.
        """
        taught = self._examples(events)
        taught[held] = False
        if taught.any():
            events = events.refusing(_admit(self._admission(), events, taught))
        scored = events.usable & events.featured
        work = batching.of_events(events, scored, taught & scored)
        if stamps is not None:
            receipts = Receipts.open(len(events), len(events.columns))._replace(stamps=stamps)
            work = work._replace(batch=replace(work.batch, times=None, receipts=receipts))
        return self._run(events, events.faults, work, held, {})

    def join(self, moments: Iterable[Moment], events: Events | None = None) -> Iterator[Outcome]:
        """Drive joins, and the model with them. After each outcome, the caller may stop."""
        events = self.read([]) if events is None else events
        examples = self._examples(events).tolist()
        agenda, taught, faults = self._agenda(), np.zeros(len(events), np.bool_), Faults()
        for join, now, row, arrival, forecast in moments:
            while agenda.is_full or not (math.isnan(now) or join.expire(now, agenda)):
                yield self._run_agenda(agenda, events, taught, faults)
                agenda, faults = self._agenda(), {}
            scored = NONE if row == NONE else agenda.score(row)
            if arrival is not None:
                unscored = scored != NONE and arrival.features is not None
                join.offer(arrival, scored if unscored else forecast, agenda)
            elif row != NONE and examples[row]:
                if fault := agenda.admission.admit(events.labels[row]):
                    faults[row] = fault
                taught[row] = fault is None
        yield self._run_agenda(agenda, events, taught, faults)

    def teach(self, batch: Batch, verdicts: Verdicts, chosen: Sequence[str | None]) -> None:
        """Learn what another worker has learned. The verdicts' choices are indices in `chosen`."""
        _, slots, receipts = self.model.process(batch, Request(batch.scored, top_k=1))
        slot_for = self.model.classes.slot_for
        known = np.array([NONE if label is None else slot_for(label) for label in chosen])
        verdicts = verdicts._replace(actual=slots, choices=known[verdicts.choices])
        self._track(verdicts, receipts.serials)
        self.model.record(verdicts)

    def stamp(self, times: Floats) -> Floats:
        """Let the time of these examples pass, in order, without learning them yet."""
        return self.model.stamp(times) if self.learn else np.full(len(times), np.nan)

    def messages(self, outcome: Outcome, sources: Sources | None = None) -> list[Message]:
        """A prediction for each published row."""
        classes = self.model.classes
        return messages_of(self.config, classes, outcome.events, outcome.predictions, sources)

    def encode(self, outcome: Outcome, sources: Sources | None = None) -> list[bytes]:
        """The same in JSON."""
        return encode(self.messages(outcome, sources))

    def _admission(self) -> Admission:
        return Admission(self.config, self.model.classes)

    def _agenda(self) -> Agenda:
        return Agenda(self.model, self._admission())

    def _examples(self, events: Events) -> Bools:
        """The rows that would teach something, or in a test are to be judged."""
        examples: Bools = events.usable & events.featured & events.labelled & self.reads_labels
        return examples if self._test else examples & (events.weights != 0)

    def unlisted(self, events: Events) -> Faults:
        admission, labels = self._admission(), filter(None, set(events.labels))
        faults = {label: fault for label in labels if (fault := admission.unlisted(label))}
        return _by_row(faults, events, (events.labelled & (events.weights != 0)).nonzero()[0])

    def _run_agenda(self, agenda: Agenda, events: Events, taught: Bools, faults: Faults) -> Outcome:
        own = {row: events.faults[row] for row in events.faults.keys() & set(agenda.rows)}
        scored = events.refusing(faults).usable & events.featured
        work = batching.of_agenda(self.config.features, agenda, events, scored, taught)
        held = np.array([held.forecast for held in agenda.unscored], np.int64)
        earlier = {row: step.event.forecast for row, step in agenda.steps.items()}
        outcome = self._run(events, own | faults, work, held, earlier)
        agenda.complete(outcome.forecasts, outcome.receipts)
        return outcome._replace(refusals=agenda.refusals, agenda=agenda)

    def _run(
        self,
        events: Events,
        faults: Faults,
        work: Work,
        held: Ints,
        earlier: Mapping[int, bytes | int],
    ) -> Outcome:
        batch, signs, rows = work
        output, classes = self.config.output, self.model.classes
        published = self._published(events, work)
        if not self.learn:
            batch = replace(batch, weights=np.zeros(len(rows)))
        scores, slots, receipts = self.model.process(batch, self._request(published, held))
        choices = decisions.choose(scores, output, classes)
        judged = judge(scores, choices, slots, signs, batch.times, earlier, classes)
        answered = decisions.answered(choices, output, self._thresholds(judged, receipts.serials))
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
        return Outcome(events, faults, made, batch, receipts, judged, forecasts)

    def _thresholds(self, judged: Judged, serials: Ints) -> Floats | float:
        """Add the verdicts to the track record. Returns what it asks of each row's confidence."""
        target = self.config.output.target_precision
        if not target and len(judged.rows) == 0:
            return 0.0
        thresholds = self._track(judged.verdicts, serials[judged.rows])
        return thresholds[judged.rows.searchsorted(np.arange(len(serials)))] if target else 0.0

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
        explained = published if output.explain and published.any() else None
        top_k = self._top_k or decisions.classes_needed(output)
        return Request(listed, top_k, explained, output.explain, distributions=self._test)

    def _track(self, verdicts: Verdicts, serials: Ints) -> Floats:
        """Returns the threshold that `target_precision` asks for before each verdict, and after."""
        right = verdicts.choices == verdicts.actual
        outcomes = Outcomes(verdicts.confidences, right, verdicts.signs * self.learn, serials)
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
