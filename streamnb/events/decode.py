"""Records to checked events. Nothing here depends on the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np

from streamnb.config import Config, Feature
from streamnb.errors import BadEvent, Reason
from streamnb.events import values as read
from streamnb.events.columns import read_column
from streamnb.events.fields import Document, Faults, Field
from streamnb.events.parse import Value, parse_all
from streamnb.model.batch import Bools, Column, Floats


@dataclass
class Events:
    """A row for each record. A row with a fault keeps its place, and is not `usable`."""

    documents: list[Document]
    faults: Faults
    null: Bools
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
        return len(self.documents)

    @property
    def usable(self) -> Bools:
        usable = ~self.null
        usable[list(self.faults)] = False
        return usable


def read_features(
    features: Mapping[str, Feature], documents: list[Document], faults: Faults
) -> tuple[dict[str, Column], dict[str, Bools]]:
    columns, present = {}, {}
    for name, feature in features.items():
        columns[name], present[name] = read_column(Field(name, documents, faults), feature)
    return columns, present


def decode(config: Config, values: Sequence[Value]) -> Events:
    faults: Faults = {}
    documents, names, n = parse_all(values, faults), config.events, len(values)
    columns, present = read_features(config.features, documents, faults)
    labels = Field(names.label, documents, faults).read_repeating(read.label)
    events = Events(
        documents=documents,
        faults=faults,
        null=np.zeros(n, np.bool_),
        columns=columns,
        present=present,
        featured=np.logical_or.reduce(list(present.values())),
        ids=_ids(Field(names.id, documents, faults)),
        labels=labels,
        labelled=np.fromiter(map(bool, labels), np.bool_, n),
        retracts=np.zeros(n, np.bool_),
        weights=np.full(n, np.nan),
        times=np.full(n, np.nan),
    )
    if names.retract:
        flags = Field(names.retract, documents, faults).read_repeating(read.flag)
        events.retracts[:] = [flag == 1 for flag in flags]
        events.featured &= ~events.retracts
        events.labelled &= ~events.retracts
        for row in np.flatnonzero(events.retracts).tolist():
            labels[row] = None
    if names.weight:
        events.weights = Field(names.weight, documents, faults).numbers(0, read.LARGEST_WEIGHT)
    if names.time:
        events.times[:] = Field(names.time, documents, faults).read(read.time)
    for row in np.flatnonzero(events.usable & ~events.featured).tolist():
        if values[row] is None:
            events.null[row] = True
        elif fault := _featureless(config, events, row):
            faults[row] = fault
    return events


def _ids(field: Field) -> list[Any]:
    """The ids as they were written, checked."""
    if field.types <= {str, NoneType}:
        fine = max(map(len, filter(None, field.values)), default=0) <= read.LONGEST_ID
    else:
        fine = field.types == {int} and max(map(int.bit_length, field.values)) <= read.LONGEST_ID
    if not fine:
        field.read(read.identifier)
    return field.values


def _featureless(config: Config, events: Events, row: int) -> BadEvent | None:
    """Only a late label or a retraction may come without features."""
    names = config.events
    field = names.retract if events.retracts[row] else names.label
    late = events.labelled[row] or events.retracts[row]
    if late and read.identifier(events.ids[row]) is not None:
        if config.labels.window is not None:
            return None
        message = f"{field}: this refers to an earlier event by its id, but labels.window is off"
        return BadEvent(Reason.UNMATCHED_LABEL, message)
    if events.retracts[row]:
        return BadEvent(Reason.UNMATCHED_LABEL, f"{names.id}: a retraction needs its event's id")
    listed = ", ".join(list(config.features)[:10]) + (", …" if len(config.features) > 10 else "")
    return BadEvent(Reason.NO_FEATURES, f"the event has none of the features: {listed}")
