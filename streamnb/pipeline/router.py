"""From a batch of events to the model of each tenant and label field, and back to predictions.

A batch is read once. Each model then sees its own rows, in their order, as if there were no others.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats, Ints, has_any
from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.events.census import Absence
from streamnb.events.checked import NO_TENANT, Events
from streamnb.events.decode import Decoder
from streamnb.fields.field import Faults, Value
from streamnb.join.steps import Steps
from streamnb.join.targets import Target, targets_of
from streamnb.join.turn import Task
from streamnb.model.model import Model
from streamnb.output.answers import Answers
from streamnb.output.encode import answer_fields, encode
from streamnb.output.messages import Message, Sources, Targeted
from streamnb.pipeline.dealing import NO_ROWS, Dealer, Share, by_tenant
from streamnb.pipeline.engine import Engine, Outcome
from streamnb.pipeline.places import Places
from streamnb.tenants.models import Key, Models


class Pass(NamedTuple):
    """One model's part in a batch."""

    key: Key
    model: Model
    rows: Ints
    """For each row of the outcome's events, that of the whole batch."""
    outcome: Outcome


Observer = Callable[[Pass], object]
"""It must not keep the model, which may have to make room for the next."""


@dataclass
class Routed:
    events: Events
    """With all their faults."""
    answers: Answers = field(default_factory=Answers)
    judged: int = 0
    """How many examples were learned or taken back, or in a test judged."""


class Router:
    def __init__(
        self, config: Config, models: Models | None = None, learn: bool = True, test: bool = False
    ) -> None:
        """`learn` and `test` are as for `Engine`."""
        self.config, self.learn, self._test = config, learn, test
        self.reads_labels = learn or test
        self.models = Models(Settings.of(config)) if models is None else models
        self._decoder, self._configs = Decoder(config), config.by_target()
        self._has_tenants = config.events.tenant is not None

    @cached_property
    def targets(self) -> list[Target]:
        """The label fields, for the join."""
        return targets_of(self.config, self.models.settings)

    def engine(self, key: Key, changes: bool = True) -> Engine:
        """It is good until `Models.settle`."""
        model = self.models.to_change(key) if changes else self.models.to_read(key)
        return Engine(self._configs[key.target], model, self.learn, self._test)

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """Check each event whole. `timestamps` stand in where an event has no time."""
        for name, lengths in self.models.lengths.items():
            self._decoder.expect(name, lengths.usual)
        events = self._decoder.decode(values, timestamps)
        for target, config in self._configs.items():
            if config.model.classes and self.reads_labels:
                engine = self.engine(Key(NO_TENANT, target), changes=False)
                events = events.refusing(engine.unlisted(events.of_target(target)))
        return events

    def admit(self, events: Events) -> Events:
        """Refuse the records of tenants past `max_tenants`."""
        return self._places().admit(events) if self._has_tenants else events

    def refused(self, parts: Sequence[Events]) -> list[Faults]:
        """The faults that `process` would find in these events, if none had a join to wait for."""
        parts = list(map(self._places().admit, parts))
        found = zip(self._past_max_classes(parts), parts, strict=True)
        return [faults | part.faults for faults, part in found]

    def process(
        self,
        events: Events,
        tasks: Mapping[str, Task] | None = None,
        observe: Observer | None = None,
        is_void: Callable[[str], bool] = lambda tenant: False,
    ) -> Routed:
        """Score the events, learn the labelled ones, and do the join's task for each label field.

        With `tasks`, the events must have passed `admit`. A void tenant's steps are not taken.
        """
        events = events if tasks else self.admit(events)
        if len(self._configs) > 1:
            events = events.refusing(self._refused_by_any_field(events, tasks or {}))
        routed, faults = Routed(events), Faults()
        dealers = {t: Dealer(k, len(events), self._has_tenants) for t, k in (tasks or {}).items()}
        stepping = [tenant for dealer in dealers.values() for tenant in dealer.stepping]
        for key, rows, own in self._split(events, stepping):
            dealer = dealers.get(key.target)
            held, steps = dealer.share(key.tenant, rows) if dealer else Share()
            if steps and (is_void(key.tenant) or not self._has_place(key.tenant, steps)):
                steps = None
            if not (steps or len(rows)):
                continue
            done = self._pass(key, rows, own, Share(held, steps), routed)
            faults |= {int(rows[row]): fault for row, fault in done.outcome.faults.items()}
            if dealer and len(held):
                dealer.note_forecasts(rows[held], done.outcome.forecasts)
            if dealer and steps:
                dealer.note_histories(key.tenant, done.outcome.histories)
            if observe is not None:
                observe(done)
            self.models.settle()
        for dealer in dealers.values():
            dealer.finish()
        routed.events = events.refusing(faults)
        return routed

    def messages(
        self, routed: Routed, sources: Sources | None = None
    ) -> Iterable[Message | Targeted]:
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

    def _places(self) -> Places:
        return Places(self.config, self.models.tenants, self.learn)

    def _split(
        self, events: Events, more: Collection[str] = ()
    ) -> Iterator[tuple[Key, Ints, Events]]:
        """For each model, the rows that it sees, and those as events. `more` tenants may have none.

        A tenant sees its usable rows. Without tenants, all the rows keep their places.
        """
        groups = {NO_TENANT: np.arange(len(events))}
        if self._has_tenants:
            groups = by_tenant(self._models_for(events, more), events.usable.nonzero()[0].tolist())
            groups |= {tenant: NO_ROWS for tenant in more if tenant not in groups}
        for tenant, rows in groups.items():
            own = events if len(rows) == len(events) else events.take(rows)
            for target in self._configs:
                yield Key(tenant, target), rows, own.of_target(target)

    def _models_for(self, events: Events, stepping: Collection[str]) -> list[str]:
        """Each row's tenant. Those that know nothing and learn nothing share one empty model."""
        known = self.models.tenants
        blank = {tenant for tenant in set(events.tenants) if tenant not in known}
        blank.difference_update(stepping, compress(events.tenants, events.labelled.tolist()))
        return [NO_TENANT if each in blank else each for each in events.tenants]

    def _pass(self, key: Key, rows: Ints, events: Events, share: Share, routed: Routed) -> Pass:
        changes = self.reads_labels and bool(share.steps or _has_examples(events, share.held))
        engine = self.engine(key, changes)
        outcome = engine.process(events, *share)
        if len((made := outcome.predictions).rows):
            fields = answer_fields(engine.config, engine.model.classes, outcome.events, made)
            routed.answers.add(key.target, rows[made.rows], fields)
        routed.judged += len(outcome.judged.rows)
        return Pass(key, engine.model, rows, outcome)

    def _has_place(self, tenant: str, steps: Steps) -> bool:
        """For a tenant that the join has steps for. If it has none, its labels are refused."""
        if not self.models.settings.has_tenant(tenant):  # held before `events.tenant` was set
            return False
        if self._has_tenants and (fault := self._places().fault_of(tenant)):
            for step, label in enumerate(steps.labels()):
                if label:
                    steps.refuse(step, fault)
            return False
        return True

    def _refused_by_any_field(self, events: Events, tasks: Mapping[str, Task]) -> Faults:
        """A dead letter teaches no field, or its replay would teach that twice.

        The join needs no such care, since it holds one label for each event and field.
        """
        usable = events.usable.copy()
        for task in tasks.values():
            usable[task.held] = False
        return self._past_max_classes([replace(events, usable=usable, faults={})])[0]

    def _past_max_classes(self, parts: Sequence[Events]) -> list[Faults]:
        found = [Faults() for _ in parts]
        shares = defaultdict[Key, list[tuple[Faults, Ints, Events]]](list)
        for faults, part in zip(found, parts, strict=True) if self.reads_labels else ():
            for key, rows, own in self._split(replace(part, columns={}, values={}, present={})):
                if _has_examples(own):
                    shares[key].append((faults, rows, own))
        for key, share in shares.items():
            refused = self.engine(key, changes=False).refused([own for _, _, own in share])
            for (faults, rows, _), more in zip(share, refused, strict=True):
                faults |= {int(rows[row]): fault for row, fault in more.items()} | faults
            self.models.settle()
        return found


def _has_examples(events: Events, held: Ints = NO_ROWS) -> bool:
    examples = events.labelled & events.usable & events.featured
    examples[held] = False
    return has_any(examples)
