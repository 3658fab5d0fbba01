"""The engine for Python programs and notebooks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, overload

import msgspec
import numpy as np
from narwhals.stable.v2.typing import IntoFrame
from typing_extensions import TypeVar

from streamnb.classifier.frames import as_frame, rows_of
from streamnb.classifier.objects import as_document, plain
from streamnb.config import Config, LabelsSection, TargetSection, load_config
from streamnb.config.settings import Settings
from streamnb.errors import BadEvent, Reason
from streamnb.events.checked import NO_TENANT
from streamnb.events.decode import Events
from streamnb.fields.field import Faults, Value
from streamnb.fields.values import identifier
from streamnb.output.schema import Prediction, TargetedPrediction, prediction_model
from streamnb.pipeline.engine import SHORT_BATCH_ROWS, batch_rows, gc_paused
from streamnb.pipeline.ordering import Ordering
from streamnb.pipeline.router import Observer, Routed, Router
from streamnb.state.find import find_snapshot
from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import publish, write_beside
from streamnb.tenants.models import Key, Models

Event = Mapping[Any, Any]
Many = Iterable[Event] | IntoFrame
Section = Mapping[str, Any] | None
P = TypeVar("P", Prediction, TargetedPrediction, default=Prediction)

_LONGEST_BACKLOG = 256


class Classifier(Generic[P]):
    """An online naive Bayes classifier. The arguments are the config file's tables.

    A call into the model costs as much as dozens of events do. So an example that comes alone is
    checked at once, but waits in a backlog to go along with the next call that needs the model.
    The model does not depend on how its examples are batched, so nothing shows the wait.
    """

    _ROUTER: ClassVar[type[Router]] = Router

    def __init__(
        self,
        features: Mapping[str, Any],
        *,
        events: Section = None,
        model: Section = None,
        output: Section = None,
        targets: Section = None,
    ) -> None:
        self._start(_config(features, events, model, output, targets))

    @classmethod
    def from_config(cls, path: str | PathLike[str]) -> Self:
        """An empty classifier with the settings of a config file."""
        config = load_config(Path(path))
        config.labels = LabelsSection()  # there is no stream here in which to wait for a label
        config.targets = _without_windows(config.targets)
        return cls.__new__(cls)._start(config)

    @classmethod
    def load(
        cls, path: str | PathLike[str], *, events: Section = None, output: Section = None
    ) -> Self:
        """Open a snapshot, or a state folder's newest. Keys in `events` replace the stored ones."""
        _, snapshot = find_snapshot(Path(path))
        settings = snapshot.settings.model_dump()
        events = _stored_events(snapshot.settings) | dict(events or {})
        targets = _without_windows(snapshot.settings.targets)
        config = _config(settings["features"], events, settings["model"], output, targets)
        return cls.__new__(cls)._start(config, snapshot)

    def _start(self, config: Config, snapshot: Snapshot | None = None) -> Self:
        config.output.predict_labelled = False  # nobody reads the backlog's predictions
        self._config, self._fields, self._targets = config, config.fields, config.events.targets
        self._rows = max(batch_rows(config), SHORT_BATCH_ROWS)
        models = snapshot.models(Settings.of(config)) if snapshot else None
        self._learner: Router = self._ROUTER(config, models)
        self._scorer: Router = self._ROUTER(config, self._learner.models, learn=False)
        self._ledger = snapshot.ledger if snapshot else Ledger()
        self._backlog: list[Value] = []
        return self

    @property
    def examples(self) -> int:
        """How many examples have been learned."""
        return self._caught_up().examples

    @property
    def classes(self) -> dict[str, float]:
        """The weight that each class holds."""
        return self.classes_of()

    @property
    def tenants(self) -> list[str]:
        """Those that have taught something."""
        return [tenant for tenant in self._caught_up().tenants if tenant != NO_TENANT]

    def classes_of(self, tenant: object = None, label: str | None = None) -> dict[str, float]:
        """As `classes`, for the model of one tenant and label field."""
        models, targets = self._caught_up(), self._config.events.targets
        key = Key(_name_of(tenant), label or targets[0])
        if not models.settings.has_tenant(key.tenant):
            raise ValueError("Give classes_of a tenant if, and only if, events.tenant is set.")
        if key.target not in targets or (label is None and len(targets) > 1):
            raise ValueError(f"Give classes_of one of the label fields {targets} as `label`.")
        return models.to_read(key).class_weights()

    def forget(self, tenant: object) -> None:
        """Erase all that a tenant has taught."""
        models, name = self._caught_up(), _name_of(tenant)
        if not name or not models.settings.has_tenant(name):
            raise ValueError("Only a tenant can be forgotten, and only if events.tenant is set.")
        models.drop([Key(name, target) for target in self._config.events.targets])
        self._ledger = self._ledger.detached()

    def learn(self, events: Event | Many, *, shuffle: bool = False) -> None:
        """Learn labelled events. If one raises `BadEvent`, none is learned.

        They are learned in order or, with `shuffle`, in the order of `streamnb train`.
        """
        batches = list(self._batches(events))
        parts = [self._requiring_labels(self._learner.read(batch)) for batch in batches]
        if isinstance(events, Mapping) and self._cannot_be_refused(parts[0]):
            self._backlog += batches[0]
            if len(self._backlog) >= _LONGEST_BACKLOG:
                self._caught_up()
            return
        self._caught_up()
        for number, faults in enumerate(self._learner.refused(parts)):
            _refuse_faults(events, number * self._rows, faults)
        if shuffle:
            self._learn_shuffled(batches)
        else:
            for part in parts:
                self._learner.process(part)
        if parts:
            self._ledger = self._ledger.detached()

    @overload
    def predict(self, events: Event) -> P: ...
    @overload
    def predict(self, events: Many) -> list[P]: ...
    def predict(self, events: Event | Many) -> P | list[P]:
        """Score one event or many, and change nothing. A bad one raises `BadEvent`."""
        predictions: list[P] = []
        kind: Any = prediction_model(self._config)
        for routed in self._scored(events):
            with gc_paused():
                messages = msgspec.to_builtins(list(self._learner.messages(routed)))
                predictions += map(kind.model_validate, messages)
        return predictions[0] if isinstance(events, Mapping) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot file, whole or not at all."""
        if Path(path).is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name the snapshot file to write.")
        publish(write_beside(Path(path), self._snapshot()))

    def __repr__(self) -> str:
        if not (models := self._caught_up()).settings.is_plain:
            return f"<Classifier: {self.examples:,} examples, {len(list(models)):,} models>"
        return f"<Classifier: {self.examples:,} examples, {len(self.classes):,} classes>"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds a snapshot, which later versions can open, and no Kafka password."""
        tables = self._config.model_dump(
            include={"features", "events", "model", "output", "targets"}
        )
        return {"tables": tables, "snapshot": b"".join(self._snapshot().encode())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = Snapshot.decode(state["snapshot"])
        self._start(_config(**state["tables"]), snapshot)

    def _snapshot(self) -> Snapshot:
        return Snapshot.of_all(self._caught_up(), self._ledger)

    def _scored(self, events: Event | Many, observe: Observer | None = None) -> Iterator[Routed]:
        """The backlog is learned along with the first batch."""
        for number, batch in enumerate(self._batches(events)):
            waiting = len(self._backlog)
            part: Events = self._scorer.read(self._backlog + batch)
            _refuse_faults(events, number * self._rows - waiting, self._scorer.admit(part).faults)
            for labelled in [part.labelled, *(own.labelled for own in part.targets.values())]:
                labelled[waiting:] = False
            self._forget_backlog()
            yield self._learner.process(part, observe=observe)

    def _batches(self, events: Any) -> Iterator[list[Value]]:
        if isinstance(events, Mapping):
            yield [as_document(events, self._fields)]
            return
        if (frame := as_frame(events)) is not None:
            events = rows_of(frame, self._fields, self._config.feature_fields)
        documents = (as_document(event, self._fields) for event in events)
        while batch := list[Value](islice(documents, self._rows)):
            yield batch

    def _requiring_labels(self, events: Events) -> Events:
        if all(events.labels):
            return events
        fields = " or ".join(self._config.events.targets)
        missing = BadEvent(Reason.WRONG_TYPE, f"{fields}: it is missing")
        return events.refusing(dict.fromkeys(np.flatnonzero(~events.labelled).tolist(), missing))

    def _cannot_be_refused(self, example: Events) -> bool:
        """Once it has been read, only a new class could still be one too many.

        One that lacks a label must not wait either, as it would be predicted for that field.
        """
        tenant, models = (example.tenants or [NO_TENANT])[0], self._learner.models
        labels = {Key(tenant, t): example.of_target(t).labels[0] for t in self._targets}
        return not example.faults and all(
            label and models.to_read(key).classes.holds(label) for key, label in labels.items()
        )

    def _caught_up(self) -> Models:
        if self._backlog:
            examples = self._learner.read(self._backlog)
            self._forget_backlog()
            self._learner.process(examples)
        return self._learner.models

    def _forget_backlog(self) -> None:
        """For when the model is about to learn it."""
        if self._backlog:
            self._backlog = []
            self._ledger = self._ledger.detached()

    def _learn_shuffled(self, batches: list[list[Value]]) -> None:
        with closing(Ordering.for_training(self._learner.config)) as ordering:
            for batch in batches:
                ordering.add(batch, range(len(batch)), "")
            for ordered in ordering.batches():
                self._learner.process(self._learner.read(ordered.values))


def _config(
    features: Mapping[str, Any],
    events: Section,
    model: Section,
    output: Section,
    targets: Section = None,
) -> Config:
    tables = {"features": features, "events": events, "model": model, "output": output}
    tables |= {"targets": targets}
    return Config.model_validate({"name": "python"} | {k: dict(v or {}) for k, v in tables.items()})


def _name_of(tenant: object) -> str:
    return identifier(plain(tenant)) or NO_TENANT


def _without_windows(targets: Mapping[str, TargetSection]) -> dict[str, TargetSection]:
    off = {"default": None, "confirm": None}
    return {name: own.model_copy(update=off) for name, own in targets.items()}


def _stored_events(settings: Settings) -> dict[str, Any]:
    if settings.events is not None:
        return settings.events.model_dump()
    read = [field for name, each in settings.features.items() for field in each.sources(name)]
    return {"label": "_label"} if "label" in read else {}  # format 1 did not store its name


def _refuse_faults(given: object, first: int, faults: Faults) -> None:
    """Raise the first fault in a batch, whose row 0 stands for the event with the index `first`."""
    if faults:
        row = min(faults)
        where = "" if isinstance(given, Mapping) else f"events[{first + row}]: "
        raise BadEvent(faults[row].reason, where + faults[row].message)
