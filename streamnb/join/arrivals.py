"""From checked events to what the join is offered."""

import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints, bounds_of
from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.errors import Reason
from streamnb.events.checked import NO_TENANT, Events
from streamnb.fields.field import documents_of, pick, truths
from streamnb.fields.values import identifier
from streamnb.join import held_columns, payloads
from streamnb.join.originals import AFTER_TENANT, Original
from streamnb.join.payloads import Field
from streamnb.join.records import (
    CLEARING,
    LABEL,
    REFUSED,
    RETRACTION,
    Records,
    chained,
    digest,
    new_records,
    set_keys,
)
from streamnb.join.targets import Target

_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode


class Arrivals(NamedTuple):
    """The rows that have an id, with a record for each target to which a row means something."""

    payloads: Ragged
    """For each row of the batch. Empty for one that does not arrive."""
    records: Records
    rows: Ints
    """For each record, ascending."""
    forecasts: Ragged
    """For each record. Empty for a label, and for an event that is still to be scored."""

    @staticmethod
    def chained(parts: Sequence["Arrivals"]) -> "Arrivals":
        payloads, records, rows, forecasts = zip(*parts, strict=True)
        starts = bounds_of(np.array([len(each.sizes) for each in payloads]))
        numbered = np.concatenate(list(map(np.add, rows, starts)))
        return Arrivals(
            Ragged.chained(payloads), chained(records), numbered, Ragged.chained(forecasts)
        )

    def take(self, rows: Ints) -> "Arrivals":
        """For a batch that has only these rows, which ascend."""
        if len(rows) == len(self.payloads.sizes):
            return self
        own = np.flatnonzero(np.isin(self.rows, rows))
        numbered = rows.searchsorted(self.rows[own])
        return Arrivals(
            self.payloads.take(rows), self.records.take(own), numbered, self.forecasts.take(own)
        )

    def among(self, rows: Ints) -> "Arrivals":
        """Only those in these rows, which keep their places."""
        payloads, records, own, forecasts = self.take(rows)
        return Arrivals(
            payloads.spread(rows, len(self.payloads.sizes)), records, rows[own], forecasts
        )

    def events_for(self, target: Target) -> Ints:
        """The records that need a forecast of this target's."""
        return np.flatnonzero(self.records["is_event"] & (self.records["target"] == target.digest))


def no_arrivals() -> Arrivals:
    return Arrivals(Ragged.of([]), new_records(0), np.zeros(0, np.int64), Ragged.of([]))


class Dates(NamedTuple):
    """For each row, by the windows' clock."""

    times: Floats
    absent: Bools
    """Whether the time only stands in for one that the row lacks."""


def arrivals_of(
    config: Config,
    targets: Sequence[Target],
    events: Events,
    dates: Dates,
    originals: Callable[[Ints], Iterable[Original]],
    room: int = sys.maxsize,
) -> Arrivals:
    """`originals` is asked for the rows that label. A payload past `room` has no columns."""
    arrives, names = _names(events)
    rows, whole = arrives.nonzero()[0], arrives & events.usable
    featured, judges = whole & events.featured, whole & (events.labelled | events.retracts)
    values = list(map(_to_json, documents_of(events.values, featured.nonzero()[0])))
    fields = [
        Field.of("name", names, arrives),
        Field.of("values", values, featured),
        Field.of("original", list(map(_to_msgpack, originals(judges.nonzero()[0]))), judges),
        *(_labels(events.of_target(target.name), target, whole) for target in targets),
    ]
    columns = [
        field
        for name, feature in config.features.items()
        for field in held_columns.fields_of(name, feature, events.columns[name], featured)
    ]
    fits = featured & (payloads.sizes_of(fields + columns) <= room)
    packed = payloads.pack(fields + [field._replace(given=fits) for field in columns])

    shared = new_records(len(rows))
    set_keys(shared, names)
    tenants = pick(events.tenants, rows) if events.tenants else [NO_TENANT]
    shared["tenant"] = list(map(digest, tenants))
    shared["features"][featured[rows]] = np.fromiter(map(zlib.crc32, values), np.uint32)
    shared["at"], shared["undated"] = dates.times[rows], dates.absent[rows]
    shared["time"], shared["weight"] = events.times[rows], events.weights[rows]
    each = [_for_target(shared, events.of_target(t.name), rows, t) for t in targets]
    records, own = chained([part for part, _ in each]), np.concatenate([own for _, own in each])
    order = np.argsort(own, kind="stable")
    return Arrivals(
        packed, records.take(order), own[order], Ragged.of([]).spread(own[:0], len(own))
    )


def offered(events: Events) -> Bools:
    """The usable rows, and the dead letters whose class is not listed.

    Of those, the join only hears which label fields they had, so that it learns no default there.
    """
    rows = events.usable.copy()
    rows[[row for row, fault in events.faults.items() if fault.reason is Reason.UNKNOWN_CLASS]] = 1
    return rows


def _names(events: Events) -> tuple[Bools, list[bytes]]:
    """Which rows are offered and have an id, and the name of each of those."""
    arrives = offered(events)
    rows = arrives.nonzero()[0]
    given = pick(events.ids, rows)
    ids: list[Any] = list(map(str if set(map(type, given)) <= {int, str} else identifier, given))
    arrives[rows] = truths(ids)
    names = list(map(str.encode, filter(None, ids)))
    if events.tenants:
        tenants = map(str.encode, pick(events.tenants, arrives.nonzero()[0]))
        names = list(map(AFTER_TENANT.join, zip(tenants, names, strict=True)))
    return arrives, names


def _labels(events: Events, target: Target, arrives: Bools) -> Field:
    given = arrives & events.labelled
    labels = cast(list[str], pick(events.labels, given.nonzero()[0]))
    return Field.of(f"label {target.key}", list(map(str.encode, labels)), given)


def _for_target(
    shared: Records, events: Events, rows: Ints, target: Target
) -> tuple[Records, Ints]:
    own = events.usable[rows] | events.labelled[rows]
    records, rows = shared.compress(own), rows[own]
    usable = events.usable[rows]
    records["target"], records["is_event"] = target.digest, events.featured[rows] & usable
    kinds = [~usable, events.labelled[rows], events.clears[rows], events.retracts[rows]]
    records["verdict"] = np.select(kinds, [REFUSED, LABEL, CLEARING, RETRACTION])
    return records, rows
