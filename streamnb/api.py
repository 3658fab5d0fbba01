"""The engine for Python programs and notebooks."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from streamnb.config import Config, LabelsSection, load_config
from streamnb.engine import BATCH_ROWS, Engine
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.events.objects import as_json
from streamnb.events.schema import Prediction
from streamnb.files.names import fields
from streamnb.model.model import Model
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
        if "label" in settings["features"]:  # the label had another name, which was not stored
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
        return self._learner.model.bayes.examples

    @property
    def classes(self) -> dict[str, float]:
        """The weight that each class holds."""
        bayes = self._learner.model.bayes
        return bayes.classes.weights(bayes.clock.scale)

    def learn(self, events: Event | Iterable[Event]) -> None:
        """Learn labelled events in order. If one raises `BadEvent`, none is learned."""
        engine, bayes = self._learner, self._learner.model.bayes
        parts = list(self._read(events))
        for part in parts:
            missing = BadEvent(Reason.WRONG_TYPE, f"{engine.config.events.label}: it is missing")
            for row in np.flatnonzero(~part.labelled).tolist():
                part.faults.setdefault(row, missing)
        known = copy.deepcopy(bayes.classes)  # admitting a label makes it a class
        batches = list(map(engine.batch, parts))
        try:
            for number, part in enumerate(parts):
                _refuse_faults(events, number, part)
        except BadEvent:
            bayes.classes = known
            raise
        for part, (batch, published) in zip(parts, batches, strict=True):
            # Like `run`, this takes the model out of step with any model log.
            self._ledger = Ledger(joined=self._ledger.joined)
            engine.run(part, batch, np.zeros_like(published))

    @overload
    def predict(self, events: Event) -> Prediction: ...
    @overload
    def predict(self, events: Iterable[Event]) -> list[Prediction]: ...
    def predict(self, events: Event | Iterable[Event]) -> Prediction | list[Prediction]:
        """Score one event or many, and change nothing. A bad one raises `BadEvent`."""
        predictions: list[Prediction] = []
        for number, part in enumerate(self._read(events)):
            _refuse_faults(events, number, part)
            messages = self._scorer.encode(self._scorer.process(part))
            predictions += map(Prediction.model_validate_json, messages)
        return predictions[0] if isinstance(events, Mapping) else predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot file, whole or not at all."""
        if Path(path).is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name the snapshot file to write.")
        publish(write_beside(Path(path), Snapshot.of(self._learner.model, self._ledger)))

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


def _refuse_faults(given: object, number: int, part: Events) -> None:
    """Raise the first fault in the batch with this number."""
    if part.faults:
        row = min(part.faults)
        place = "" if isinstance(given, Mapping) else f"events[{number * BATCH_ROWS + row}]: "
        raise BadEvent(part.faults[row].reason, place + part.faults[row].message)
