"""From a batch of events to the model of each tenant and label field, and back to predictions.

A batch is read once. Each model then sees its own rows, in their order, as if there were no others.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints
from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import BadEvent, Reason
from streamnb.events.census import Absence
from streamnb.events.checked import NO_TENANT, Events
from streamnb.events.decode import Decoder
from streamnb.fields.field import Faults, Value
from streamnb.fields.values import shown
from streamnb.model.model import Model
from streamnb.output.answers import Answers
from streamnb.output.encode import answer_fields, encode
from streamnb.output.messages import Message, Sources, Targeted
from streamnb.pipeline.engine import Engine, Outcome
from streamnb.tenants.models import Key, Models


class Pass(NamedTuple):
    """One model's part in a batch."""

    key: Key
    model: Model
    rows: Ints
    """For each row of the outcome's events, that of the whole batch."""
    outcome: Outcome


Observer = Callable[[Pass], None]
"""It must not keep the model, which may have to make room for the next."""


class Routed(NamedTuple):
    events: Events
    """With all their faults."""
    answers: Answers


class Router:
    def __init__(
        self, config: Config, models: Models | None = None, learn: bool = True, test: bool = False
    ) -> None:
        """`learn` and `test` are as for `Engine`."""
        self.config, self.learn, self._test = config, learn, test
        self.reads_labels = learn or test
        self.models = Models(Settings.of(config)) if models is None else models
        self._decoder, self._configs = Decoder(config), config.by_target()

    @property
    def model(self) -> Model:
        """Where there is just one."""
        return self.models.only

    def engine(self, key: Key, changes: bool = True) -> Engine:
        """It is good until `Models.settle`."""
        model = self.models.to_change(key) if changes else self.models.to_read(key)
        return Engine(self._configs[key.target], model, self.learn, self._test)

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """Check each event whole. `timestamps` stand in where an event has no time."""
        for name, length in self.models.lengths.items():
            self._decoder.expect(name, length)
        events = self._decoder.decode(values, timestamps)
        for target, config in self._configs.items():
            if config.model.classes and self.reads_labels:
                engine = self.engine(Key(NO_TENANT, target), changes=False)
                events = events.refusing(engine.unlisted(events.of_target(target)))
        return events

    def refused(self, parts: Sequence[Events]) -> list[Faults]:
        """The faults that `process` would find in these events, if none had a join to wait for."""
        admitted = set[str]()
        parts = [part.refusing(self._past_max_tenants(part, admitted)) for part in parts]
        found = zip(self._past_max_classes(parts), parts, strict=True)
        return [faults | part.faults for faults, part in found]

    def process(self, events: Events, observe: Observer | None = None) -> Routed:
        """Score the events, and learn the labelled ones."""
        events = events.refusing(self._past_max_tenants(events, set()))
        if len(self._configs) > 1:  # a dead letter teaches no field, so that it can be replayed
            events = events.refusing(self._past_max_classes([events])[0])
        answers, faults = Answers(), Faults()
        for key, rows, own in self._split(events):
            engine = self.engine(key, changes=self.learn and _teaches(own))
            outcome = engine.process(own)
            made = outcome.predictions
            if len(made.rows):
                fields = answer_fields(engine.config, engine.model.classes, outcome.events, made)
                answers.add(key.target, rows[made.rows], fields)
            faults |= {int(rows[row]): fault for row, fault in outcome.faults.items()}
            if observe is not None:
                observe(Pass(key, engine.model, rows, outcome))
            self.models.settle()
        return Routed(events.refusing(faults), answers)

    def messages(
        self, routed: Routed, sources: Sources | None = None
    ) -> list[Message] | list[Targeted]:
        """A prediction for each of `routed.answers.rows`."""
        return routed.answers.messages(self.config, routed.events, sources)

    def encode(self, routed: Routed, sources: Sources | None = None) -> list[bytes]:
        """The same in JSON."""
        return encode(self.messages(routed, sources))

    def absences(self) -> list[Absence]:
        """What the config names, and neither the events that were read nor the models have."""
        held = {}
        if self.config.events.tenant is None:  # else the labels that were read stand in
            for target in self._configs:
                held[target] = self.models.to_read(Key(NO_TENANT, target)).classes.examples()
        untaught = self._configs.keys() - self.models.learned if self.reads_labels else set()
        return self._decoder.census.absences(held, untaught)

    def _split(self, events: Events) -> Iterator[tuple[Key, Ints, Events]]:
        """For each model, the rows of the batch that it sees, and those as events."""
        for tenant, rows in _by_tenant(events):
            own = events if len(rows) == len(events) else events.take(rows)
            for target in self._configs:
                yield Key(tenant, target), rows, own.of_target(target)

    def _past_max_classes(self, parts: Sequence[Events]) -> list[Faults]:
        found = [Faults() for _ in parts]
        shares = defaultdict[Key, list[tuple[Faults, Ints, Events]]](list)
        for faults, part in zip(found, parts, strict=True) if self.reads_labels else ():
            for key, rows, own in self._split(part):
                if _teaches(own):
                    shares[key].append((faults, rows, own))
        for key, share in shares.items():
            refused = self.engine(key, changes=False).refused([own for _, _, own in share])
            for (faults, rows, _), more in zip(share, refused, strict=True):
                faults |= {int(rows[row]): fault for row, fault in more.items()} | faults
            self.models.settle()
        return found

    def _past_max_tenants(self, events: Events, admitted: set[str]) -> Faults:
        """A tenant takes its place with its first example, so mere questions use none up.

        It adds to `admitted` those that are about to.
        """
        known, limit = self.models.tenants, self.config.model.max_tenants
        if known.issuperset(events.tenants):
            return {}
        faults, examples = Faults(), (_examples(events) & self.learn).tolist()
        for row in events.usable.nonzero()[0].tolist():
            tenant = events.tenants[row]
            if tenant in known or tenant in admitted:
                continue
            if len(known) + len(admitted) >= limit:
                faults[row] = self._one_too_many(tenant)
            elif examples[row]:
                admitted.add(tenant)
        return faults

    def _one_too_many(self, tenant: str) -> BadEvent:
        problem = f"{shown(tenant)} is a new tenant past max_tenants"
        message = f"{self.config.events.tenant}: {problem} = {self.config.model.max_tenants}"
        return BadEvent(Reason.TOO_MANY_TENANTS, message)


def _examples(events: Events) -> Bools:
    examples: Bools = events.usable & events.featured & events.labelled & (events.weights != 0)
    return examples


def _teaches(events: Events) -> bool:
    return bool(events.labelled.any() and _examples(events).any())


def _by_tenant(events: Events) -> Iterable[tuple[str, Ints]]:
    """Each tenant's usable rows. Without tenants, all the rows."""
    if not events.tenants:
        return [(NO_TENANT, np.arange(len(events)))] if len(events) else []
    groups = defaultdict[str, list[int]](list)
    for row in events.usable.nonzero()[0].tolist():
        groups[events.tenants[row]].append(row)
    return zip(groups, map(np.array, groups.values()), strict=True)
