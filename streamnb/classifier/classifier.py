"""The engine for Python programs and notebooks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, overload

import msgspec
import numpy as np
from narwhals.stable.v2.typing import IntoFrame

from streamnb.classifier.frames import as_frame, rows_of
from streamnb.classifier.objects import as_document
from streamnb.config import Config, LabelsSection, load_config
from streamnb.config.settings import Settings
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.fields.field import Faults, Value
from streamnb.model.model import Model
from streamnb.output.schema import Prediction
from streamnb.pipeline.engine import BATCH_ROWS, Engine, Outcome, gc_paused
from streamnb.pipeline.ordering import Ordering
from streamnb.state.find import find_snapshot
from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import publish, write_beside

Event = Mapping[Any, Any]
Many = Iterable[Event] | IntoFrame
Section = Mapping[str, Any] | None

_LONGEST_BACKLOG = 256


class Classifier:
    """An online naive Bayes classifier. The arguments are the config file's tables.

    A call into the model costs as much as dozens of events do. So an example that comes alone is
    checked at once, but waits in a backlog to go along with the next call that needs the model.
    The model does not depend on how its examples are batched, so nothing shows the wait.
    """

    _ENGINE: ClassVar[type[Engine]] = Engine

    def __init__(
        self,
        features: Mapping[str, Any],
        *,
        events: Section = None,
        model: Section = None,
        output: Section = None,
    ) -> None:
        self._start(_config(features, events, model, output))

    @classmethod
    def from_config(cls, path: str | PathLike[str]) -> Self:
        """An empty classifier with the settings of a config file."""
        config = load_config(Path(path))
        config.labels = LabelsSection()  # there is no stream here in which to wait for a label
        return cls.__new__(cls)._start(config)

    @classmethod
    def load(
        cls, path: str | PathLike[str], *, events: Section = None, output: Section = None
    ) -> Self:
        """Open a snapshot, or a state folder's newest. Keys in `events` replace the stored ones."""
        _, snapshot = find_snapshot(Path(path))
        settings = snapshot.settings.model_dump()
        events = _stored_events(snapshot.settings) | dict(events or {})
        config = _config(settings["features"], events, settings["model"], output)
        return cls.__new__(cls)._start(config, snapshot.model(), snapshot.ledger)

    def _start(
        self, config: Config, model: Model | None = None, ledger: Ledger | None = None
    ) -> Self:
        config.output.predict_labelled = False  # nobody reads the backlog's predictions
        self._config, self._fields = config, config.fields
        self._learner = self._ENGINE(config, model)
        self._scorer = self._ENGINE(config, self._learner.model, learn=False)
        self._ledger = ledger or Ledger()
        self._backlog: list[Value] = []
        return self

    @property
    def examples(self) -> int:
        """How many examples have been learned."""
        return self._caught_up().examples

    @property
    def classes(self) -> dict[str, float]:
        """The weight that each class holds."""
        return self._caught_up().class_weights()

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
            _refuse_faults(events, number, faults)
        if shuffle:
            self._learn_shuffled(batches)
        else:
            for part in parts:
                self._learner.process(part)
        if parts:
            self._ledger = self._ledger.detached()

    @overload
    def predict(self, events: Event) -> Prediction: ...
    @overload
    def predict(self, events: Many) -> list[Prediction]: ...
    def predict(self, events: Event | Many) -> Prediction | list[Prediction]:
        """Score one event or many, and change nothing. A bad one raises `BadEvent`."""
        predictions: list[Prediction] = []
        for outcome in self._scored(events):
            with gc_paused():
                messages = msgspec.to_builtins(self._learner.messages(outcome))
                predictions += map(Prediction.model_validate, messages)
        return predictions[0] if isinstance(events, Mapping) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot file, whole or not at all."""
        if Path(path).is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name the snapshot file to write.")
        publish(write_beside(Path(path), self._snapshot()))

    def __repr__(self) -> str:
        return f"<Classifier: {self.examples:,} examples, {len(self.classes):,} classes>"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds a snapshot, which later versions can open, and no Kafka password."""
        tables = self._config.model_dump(include={"features", "events", "model", "output"})
        return {"tables": tables, "snapshot": b"".join(self._snapshot().encode())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = Snapshot.decode(state["snapshot"])
        self._start(_config(**state["tables"]), snapshot.model(), snapshot.ledger)

    def _snapshot(self) -> Snapshot:
        model = self._caught_up()
        return Snapshot.of(model, Settings.of(self._config), self._ledger)

    def _scored(self, events: Event | Many) -> Iterator[Outcome]:
        """The backlog is learned along with the first batch."""
        for number, batch in enumerate(self._batches(events)):
            waiting = len(self._backlog)
            part = self._scorer.read(self._backlog + batch)
            _refuse_faults(events, number, part.faults, waiting)
            part.labelled[waiting:] = False
            self._forget_backlog()
            yield self._learner.process(part)

    def _batches(self, events: Any) -> Iterator[list[Value]]:
        if isinstance(events, Mapping):
            yield [as_document(events, self._fields)]
            return
        if (frame := as_frame(events)) is not None:
            events = rows_of(frame, self._fields, self._config.feature_fields)
        documents = (as_document(event, self._fields) for event in events)
        while batch := list[Value](islice(documents, BATCH_ROWS)):
            yield batch

    def _requiring_labels(self, events: Events) -> Events:
        if all(events.labels):
            return events
        missing = BadEvent(Reason.WRONG_TYPE, f"{self._config.events.label}: it is missing")
        return events.refusing(dict.fromkeys(np.flatnonzero(~events.labelled).tolist(), missing))

    def _cannot_be_refused(self, example: Events) -> bool:
        """Once it has been read, only a new class could still be one too many."""
        return not example.faults and self._learner.model.classes.holds(example.labels[0] or "")

    def _caught_up(self) -> Model:
        if self._backlog:
            examples = self._learner.read(self._backlog)
            self._forget_backlog()
            self._learner.process(examples)
        return self._learner.model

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
    features: Mapping[str, Any], events: Section, model: Section, output: Section
) -> Config:
    tables = {"features": features, "events": events, "model": model, "output": output}
    return Config.model_validate({"name": "python"} | {k: dict(v or {}) for k, v in tables.items()})


def _stored_events(settings: Settings) -> dict[str, Any]:
    if settings.events is not None:
        return settings.events.model_dump()
    read = [field for name, each in settings.features.items() for field in each.sources(name)]
    return {"label": "_label"} if "label" in read else {}  # format 1 did not store its name


def _refuse_faults(given: object, number: int, faults: Faults, waiting: int = 0) -> None:
    """Raise the first fault in the batch with this number, whose first rows are the backlog."""
    if faults:
        row = min(faults)
        index = number * BATCH_ROWS + row - waiting
        where = "" if isinstance(given, Mapping) else f"events[{index}]: "
        raise BadEvent(faults[row].reason, where + faults[row].message)
