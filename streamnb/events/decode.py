"""Records to checked events. Nothing here depends on the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any

import numpy as np
from pydantic_core import from_json

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events import values as read
from streamnb.events.debezium import Change, Meaning, change_in, meaning_of
from streamnb.events.fields import Document, Faults, Field, values_of
from streamnb.events.parse import Value, parse_all
from streamnb.model.arrays import Bools, Floats
from streamnb.model.columns import Column


@dataclass(frozen=True)
class Events:
    """A row for each record. A row with a fault keeps its place, and is not `usable`."""

    faults: Faults
    skipped: Bools
    """A null value, or a change event that means nothing to the model."""
    usable: Bools
    values: dict[str, list[Any]]
    """For each feature, what the events held."""
    columns: dict[str, Column]
    present: dict[str, Bools]
    featured: Bools
    """Whether the row has any feature."""
    ids: list[Any]
    labels: list[str | None]
    labelled: Bools
    retracts: Bools
    weights: Floats
    """NaN where absent, as are `times`."""
    times: Floats

    def __len__(self) -> int:
        return len(self.ids)

    def refusing(self, faults: Faults) -> "Events":
        """The same events with further faults. A row keeps the first that it was given."""
        if not faults:
            return self
        usable = self.usable.copy()
        usable[list(faults)] = False
        return replace(self, faults=faults | self.faults, usable=usable)


class _Fields:
    """Hands out the fields of a batch, and gathers their faults."""

    def __init__(self, documents: list[Document], faults: Faults) -> None:
        self.documents = documents
        self._faults = [faults]

    def of(self, name: str, values: list[Any] | None = None) -> Field:
        field = Field(name, values_of(self.documents, name) if values is None else values)
        self._faults.append(field.faults)
        return field

    def faults(self) -> Faults:
        """The first of each row."""
        return {row: fault for faults in reversed(self._faults) for row, fault in faults.items()}


class _Changes:
    """The change events of a batch, opened. Those that cannot be are added to `faults`."""

    def __init__(self, config: Config, documents: list[Document], faults: Faults) -> None:
        self.rows: list[Document] = []
        self.events: list[Document] = []
        """The rows whose features count, and an empty one for each other."""
        self.times: list[float] = []
        self._meanings: list[Meaning] = []
        for row, document in enumerate(documents):
            try:
                change = change_in(document)
                meaning = meaning_of(change, config)
            except BadEvent as error:
                faults[row] = BadEvent(error.reason, error.message)
                change, meaning = Change(None, {}), Meaning.EVENT
            self.rows.append({} if meaning is Meaning.NOTHING else change.after)
            self.events.append(change.after if meaning is Meaning.EVENT else {})
            self.times.append(change.time)
            self._meanings.append(meaning)

    def meaning(self, meaning: Meaning) -> Bools:
        return np.array([each is meaning for each in self._meanings], np.bool_)


def decode(config: Config, records: Sequence[Value]) -> Events:
    documents, unparsed = parse_all(records)
    names, n = config.events, len(records)
    changes = _Changes(config, documents, unparsed) if names.envelope else None
    fields = _Fields(changes.rows if changes else documents, unparsed)
    values, columns, present = {}, dict[str, Column](), {}
    featured = np.zeros(n, np.bool_)
    for name, feature in config.features.items():
        values[name] = feature.values(name, changes.events if changes else documents)
        field = fields.of(" and ".join(feature.sources(name)), values[name])
        columns[name], present[name] = feature.column(field)
        featured |= present[name]
    labels = fields.of(names.label).read_repeating(read.label)
    ids = _ids(fields.of(names.id))
    retracts = np.zeros(n, np.bool_)
    weights = times = np.full(n, np.nan)
    if names.retract:
        flags = fields.of(names.retract).read_repeating(read.flag)
        retracts = np.array([flag == 1 for flag in flags], np.bool_)
        labels = [None if flag else label for flag, label in zip(flags, labels, strict=True)]
        featured &= ~retracts
    if names.weight:
        weights = fields.of(names.weight).numbers(0, read.LARGEST_WEIGHT)
    if names.time:
        times = np.array(fields.of(names.time).read(read.time), np.float64)
    skipped, faults = np.zeros(n, np.bool_), fields.faults()
    if changes:
        retracts |= changes.meaning(Meaning.RETRACTION)
        skipped = changes.meaning(Meaning.NOTHING)
        times = np.where(np.isnan(times), changes.times, times)
    for row in (~featured & ~skipped).nonzero()[0].tolist():
        if records[row] is None:
            skipped[row] = True
        elif row not in faults:
            faults |= _featureless(config, row, ids[row], labels[row], retracts[row])
    events = Events(
        faults={},
        skipped=skipped,
        usable=~skipped,
        values=values,
        columns=columns,
        present=present,
        featured=featured,
        ids=ids,
        labels=labels,
        labelled=np.fromiter(map(bool, labels), np.bool_, n),
        retracts=retracts,
        weights=weights,
        times=times,
    )
    return events.refusing(faults)


def of_examples(
    config: Config, features: list[bytes], labels: list[str | None], weights: list[float | None]
) -> Events:
    """Labelled events that were checked before, each from a JSON object of its features' values."""
    documents, n = list(map(from_json, features)), len(features)
    values, columns, present = {}, dict[str, Column](), {}
    for name, feature in config.features.items():
        values[name] = [document.get(name) for document in documents]
        columns[name], present[name] = feature.column(Field(name, values[name]))
    every, none = np.ones(n, np.bool_), np.zeros(n, np.bool_)
    return Events(
        faults={},
        skipped=none,
        usable=every,
        values=values,
        columns=columns,
        present=present,
        featured=every,
        ids=[None] * n,
        labels=labels,
        labelled=every,
        retracts=none,
        weights=np.array(weights, np.float64),
        times=np.full(n, np.nan),
    )


def _ids(field: Field) -> list[Any]:
    """The ids as they were written, checked."""
    if field.types <= {str, NoneType}:
        fine = max(map(len, filter(None, field.values)), default=0) <= read.LONGEST_ID
    else:
        fine = field.types == {int} and max(map(int.bit_length, field.values)) <= read.LONGEST_ID
    if not fine:
        field.read(read.identifier)
    return field.values


def _featureless(config: Config, row: int, id: Any, label: str | None, retracts: bool) -> Faults:
    """Only a late label or a retraction may come without features."""
    names = config.events
    if (label or retracts) and read.identifier(id) is not None:
        if config.labels.window is not None:
            return {}
        field = (retracts and names.retract) or names.label
        message = f"{field}: this refers to an earlier event by its id, but labels.window is off"
        return {row: BadEvent(Reason.UNMATCHED_LABEL, message)}
    if retracts or (label and names.envelope):
        kind = "a retraction" if retracts else "a late label"
        message = f"{names.id}: {kind} needs its event's id"
        return {row: BadEvent(Reason.UNMATCHED_LABEL, message)}
    fields = config.feature_fields
    listed = ", ".join(fields[:10]) + (", …" if len(fields) > 10 else "")
    return {row: BadEvent(Reason.NO_FEATURES, f"the event has none of the features: {listed}")}
