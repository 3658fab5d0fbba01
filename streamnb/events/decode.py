"""Records to checked events. Nothing here depends on the model."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from types import NoneType
from typing import Any, TypeVar, cast

import numpy as np
from pydantic_core import from_json

from streamnb.columns import Column
from streamnb.compiled.arrays import Bools, Floats, filled, has_all
from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events.census import Census
from streamnb.events.checked import NO_TENANT, Labelling
from streamnb.events.checked import Events as Events
from streamnb.events.parser import Parser
from streamnb.fields import values as read
from streamnb.fields.field import Faults, Field, Table, Value, table_of, truths
from streamnb.formats.changes import ChangeReader, Meaning, Meanings
from streamnb.formats.debezium import paths_for

T = TypeVar("T")


class Decoder:
    def __init__(self, config: Config) -> None:
        self._config, self._names = config, config.events
        self._features = dict(config.features)
        self._shown = {n: " and ".join(each.sources(n)) for n, each in config.features.items()}
        self._targets = config.by_target()
        self.census = Census(config, self._targets)
        self._telling = _telling_features(config)
        if self._names.envelope:
            self._parser = Parser(paths_for(config.fields))
            self._changes = ChangeReader(config)
        else:
            self._parser = Parser(config.fields, _raw_fields(config))

    def expect(self, name: str, dimensions: int) -> None:
        """From now on, this feature's vectors must have this length; with 0, any one length."""
        self._features[name] = self._features[name].model_copy(update={"dimensions": dimensions})

    def decode(self, records: Sequence[Value], timestamps: Floats | None = None) -> Events:
        """`timestamps` stand in where an event has no time."""
        if self._names.envelope:
            return self._decode_changes(records, timestamps)
        table, faults = self._parser.table(records)
        return self._events(records, table, table, faults, timestamps, {})

    def _decode_changes(self, records: Sequence[Value], timestamps: Floats | None) -> Events:
        documents, faults = self._parser.documents(records)
        changes = self._changes.read(documents, faults)
        rows = table_of(changes.rows, self._names.fields)
        events = table_of(changes.events, self._config.fields)
        times = _or_else(np.array(changes.times), timestamps)
        return self._events(records, events, rows, faults, times, changes.meanings)

    def _events(
        self,
        records: Sequence[Value],
        table: Table,
        roles: Table,
        faults: Faults,
        timestamps: Floats | None,
        changes: Mapping[str, Meanings],
    ) -> Events:
        """`table` has the features' fields, and `roles` those that [events] names."""
        names, n = self._names, len(records)
        values, present = {}, {}
        columns: dict[str, Column] = {}
        for name, feature in self._features.items():
            values[name] = feature.values(name, table)
            field = Field(self._shown[name], values[name], faults)
            columns[name], present[name] = feature.column(field)

        def role(name: str) -> Field:
            return Field(name, roles[name], faults)

        targets = {t: self._labelling(t, role, present, changes.get(t)) for t in self._targets}
        self.census.note(records, table | roles, targets)
        labels, labelled, retracts, clears, featured, skipped = _together(list(targets.values()))
        ids = _ids(role(names.id))
        weights = times = filled(n, np.nan, np.float64)
        if names.weight:
            weights = role(names.weight).numbers(0, read.LARGEST_WEIGHT)
        if names.time:
            times = _or_else(np.array(role(names.time).read(read.time), np.float64), timestamps)
        elif timestamps is not None:
            times = timestamps
        for row in () if has_all(featured) else self._suspects(featured, labelled, ids):
            if records[row] is None:
                skipped[row] = True
            elif row not in faults and not skipped[row]:
                faults |= _featureless(self._config, row, ids[row], labels[row], retracts[row])
        tenants = _tenants(role(names.tenant), skipped) if names.tenant else []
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
            labelled=labelled,
            retracts=retracts,
            clears=clears,
            weights=weights,
            times=times,
            included={field: table[field] for field in self._config.output.include},
            tenants=tenants,
            written_tenants=roles[names.tenant] if names.tenant else [],
            targets={t: _without_others(own) for t, own in targets.items() if len(targets) > 1},
        )
        return events.refusing(faults)

    def _suspects(self, featured: Bools, labelled: Bools, ids: list[Any]) -> list[int]:
        """The rows without features, but for those that are plainly late labels."""
        if self._config.labels.window is not None and set(map(type, ids)) <= {int, str}:
            featured = featured | (labelled & truths(ids))
        rows: list[int] = (~featured).nonzero()[0].tolist()
        return rows

    def _labelling(
        self,
        target: str,
        role: Callable[[str], Field],
        present: Mapping[str, Bools],
        changes: Meanings | None,
    ) -> Labelling:
        names, featured = self._names, _any_of(list(present.values()))
        labels = role(target).read_repeating(read.label)
        skipped, retracts, clears = (np.zeros(len(labels), np.bool_) for _ in range(3))
        if changes:
            skipped = changes.are(Meaning.NOTHING)
            clears = changes.are(Meaning.CLEARING)
            retracts = clears | changes.are(Meaning.RETRACTION)
            featured = featured & changes.are(Meaning.EVENT)
        if names.retract:
            retracts |= truths(role(names.retract).read_repeating(read.flag)) & ~skipped
            featured = featured & ~retracts
        for row in (retracts | skipped).nonzero()[0].tolist() if changes or names.retract else ():
            labels[row] = None
        labelled = truths(labels)
        if self._telling:
            late = labelled & truths(role(names.id).read(read.identifier))
            featured = featured & (~late | _any_of([present[name] for name in self._telling]))
        return Labelling(labels, labelled, retracts, clears, featured, skipped)


def _together(targets: list[Labelling]) -> Labelling:
    if len(targets) == 1:
        return targets[0]
    labels, labelled, retracts, clears, featured, skipped = zip(*targets, strict=True)
    marks = map(np.logical_or.reduce, (labelled, retracts, clears, featured))
    return Labelling._make([_first_given(labels), *marks, np.logical_and.reduce(skipped)])


def _without_others(own: Labelling) -> Labelling:
    """Skip the rows that only bring other fields' labels."""
    return own._replace(skipped=~(own.featured | own.labelled | own.retracts))


def _first_given(columns: Sequence[list[T]]) -> list[T]:
    """For each row, the first of its values that is not empty."""
    return reduce(lambda first, then: [a or b for a, b in zip(first, then, strict=True)], columns)


def _tenants(field: Field, skipped: Bools) -> list[str]:
    tenants = field.read_repeating(read.identifier)
    if all(tenants):
        return cast(list[str], tenants)
    missing = BadEvent(Reason.NO_TENANT, f"{field.name}: the record must name its tenant")
    for row in (~truths(tenants) & ~skipped).nonzero()[0].tolist():
        field.faults.setdefault(row, missing)
    return [tenant or NO_TENANT for tenant in tenants]


def _raw_fields(config: Config) -> set[str]:
    """Those that only features read which do their own parsing."""
    raw, parsed = set[str](), {*config.events.fields, *config.output.include}
    for name, feature in config.features.items():
        (raw if feature.parses_json else parsed).update(feature.sources(name))
    return raw - parsed


def _telling_features(config: Config) -> list[str]:
    """Those that tell an event from a late label, if a label's own fields make any others."""
    own = set(config.events.fields)
    names = [name for name, each in config.features.items() if set(each.sources(name)) - own]
    return names if config.labels.window and len(names) < len(config.features) else []


def _any_of(marks: list[Bools]) -> Bools:
    return marks[0] if has_all(marks[0]) else np.logical_or.reduce(marks)


def _or_else(times: Floats, others: Floats | None) -> Floats:
    return times if others is None else np.where(np.isnan(times), others, times)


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
        clears=none,
        weights=np.array(weights, np.float64),
        times=np.full(n, np.nan),
        included={},
    )


def _ids(field: Field) -> list[Any]:
    """The ids as they were written, checked."""
    types, given = field.types - {NoneType}, filter(None, field.values)
    if types <= {str}:
        fine = max(map(len, given), default=0) <= read.LONGEST_ID
    else:
        fine = types == {int} and max(map(int.bit_length, given), default=0) <= read.LONGEST_ID
    if not fine:
        field.read(read.identifier)
    return field.values


def _featureless(config: Config, row: int, id: Any, label: str | None, retracts: bool) -> Faults:
    """Only a late label or a retraction may come without features."""
    names = config.events
    if (label or retracts) and read.identifier(id) is not None:
        if config.labels.window is not None:
            return {}
        field = (retracts and names.retract) or " or ".join(names.targets)
        message = f"{field}: this refers to an earlier event by its id, but labels.window is off"
        return {row: BadEvent(Reason.UNMATCHED_LABEL, message)}
    if retracts or (label and names.envelope):
        kind = "a retraction" if retracts else "a late label"
        message = f"{names.id}: {kind} needs its event's id"
        return {row: BadEvent(Reason.UNMATCHED_LABEL, message)}
    fields = config.feature_fields
    listed = ", ".join(fields[:10]) + (", …" if len(fields) > 10 else "")
    return {row: BadEvent(Reason.NO_FEATURES, f"the event has none of the features: {listed}")}
