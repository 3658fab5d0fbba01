"""The engine for Python programs and notebooks."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from streamnb.config import Config, LabelsSection, load_config
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.events.fields import Faults
from streamnb.events.objects import as_json
from streamnb.events.schema import Prediction
from streamnb.files.names import fields
from streamnb.model.model import Model
from streamnb.pipeline.engine import BATCH_ROWS, Engine
from streamnb.settings import Settings
from streamnb.state.find import find_snapshot
from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import publish, write_beside

Event = Mapping[Any, Any]
Section = Mapping[str, Any] | None


class Classifier:
    """An online naive Bayes classifier. The arguments are the config file's tables."""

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
        """Open a snapshot, or a state folder's newest. It holds `[features]` and `[model]`."""
        _, snapshot = find_snapshot(Path(path))
        settings = snapshot.settings.model_dump()
        fields = [f for n, each in snapshot.settings.features.items() for f in each.sources(n)]
        if "label" in fields:  # the label had another name, which was not stored
            events = {"label": "_label", **(events or {})}
        config = _config(settings["features"], events, settings["model"], output)
        return cls.__new__(cls)._start(config, snapshot.model(), snapshot.ledger)

    def _start(
        self, config: Config, model: Model | None = None, ledger: Ledger | None = None
    ) -> Self:
        self._learner = Engine(config, model)
        self._scorer = Engine(config, self._learner.model, learn=False)
        self._fields = fields(config)
        self._ledger = ledger or Ledger()
        return self

    @property
    def examples(self) -> int:
        """How many examples have been learned."""
        return self._learner.model.examples

    @property
    def classes(self) -> dict[str, float]:
        """The weight that each class holds."""
        return self._learner.model.class_weights()

    def learn(self, events: Event | Iterable[Event]) -> None:
        """Learn labelled events in order. If one raises `BadEvent`, none is learned."""
        engine = self._learner
        parts = list(map(self._requiring_labels, self._read(events)))
        for number, faults in enumerate(engine.refused(parts)):
            _refuse_faults(events, number, faults)
        for part in parts:
            self._ledger = self._ledger.detached()
            engine.process(part)

    def _requiring_labels(self, events: Events) -> Events:
        missing = BadEvent(Reason.WRONG_TYPE, f"{self._learner.config.events.label}: it is missing")
        return events.refusing(dict.fromkeys(np.flatnonzero(~events.labelled).tolist(), missing))

    @overload
    def predict(self, events: Event) -> Prediction: ...
    @overload
    def predict(self, events: Iterable[Event]) -> list[Prediction]: ...
    def predict(self, events: Event | Iterable[Event]) -> Prediction | list[Prediction]:
        """Score one event or many, and change nothing. A bad one raises `BadEvent`."""
        predictions: list[Prediction] = []
        for number, part in enumerate(self._read(events)):
            _refuse_faults(events, number, part.faults)
            messages = self._scorer.encode(self._scorer.process(part))
            predictions += map(Prediction.model_validate_json, messages)
        return predictions[0] if isinstance(events, Mapping) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot file, whole or not at all."""
        if Path(path).is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name the snapshot file to write.")
        settings = Settings.of(self._learner.config)
        publish(write_beside(Path(path), Snapshot.of(self._learner.model, settings, self._ledger)))

    def __repr__(self) -> str:
        return f"<Classifier: {self.examples:,} examples, {len(self.classes):,} classes>"

    def _read(self, events: Event | Iterable[Event]) -> Iterator[Events]:
        each = [events] if isinstance(events, Mapping) else events
        values = (as_json(event, self._fields) for event in each)
        while part := list(islice(values, BATCH_ROWS)):
            yield self._learner.read(part)


def _config(
    features: Mapping[str, Any], events: Section, model: Section, output: Section
) -> Config:
    tables = {"features": features, "events": events, "model": model, "output": output}
    return Config.model_validate({"name": "python"} | {k: dict(v or {}) for k, v in tables.items()})


def _refuse_faults(given: object, number: int, faults: Faults) -> None:
    """Raise the first fault in the batch with this number."""
    if faults:
        row = min(faults)
        where = "" if isinstance(given, Mapping) else f"events[{number * BATCH_ROWS + row}]: "
        raise BadEvent(faults[row].reason, where + faults[row].message)
