"""From checked events to the join's arrivals."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from streamnb.compiled.arrays import Floats, Ints
from streamnb.events.decode import Events
from streamnb.fields.field import documents_of, pick
from streamnb.fields.values import identifier
from streamnb.pipeline.join.records import Arrival, Original

_encode = msgspec.json.Encoder().encode


def ids_of(events: Events) -> dict[int, str]:
    """By row, for the usable rows that have one."""
    rows = events.usable.nonzero()[0]
    given = pick(events.ids, rows)
    ids = map(str if set(map(type, given)) <= {int, str} else identifier, given)
    return {row: id for row, id in zip(rows.tolist(), ids, strict=True) if id}


def arrivals_of(
    events: Events, ids: dict[int, str], clock: Floats, original: Callable[[int], Original]
) -> dict[int, Arrival]:
    """An arrival for each row in `ids`, which ascend. `original` is asked for each that labels."""
    rows = np.fromiter(ids, np.int64, len(ids))
    labelling = (events.labelled | events.retracts)[rows].tolist()
    weights = events.weights[rows]
    arrivals = map(
        Arrival,
        ids.values(),
        clock[rows].tolist(),
        events.times[rows].tolist(),
        _features(events, rows),
        labelling,
        pick(events.labels, rows),
        np.where(np.isnan(weights), np.array(None), weights).tolist(),
        [original(row) if labels else None for row, labels in zip(ids, labelling, strict=True)],
    )
    return dict(zip(ids, arrivals, strict=True))


def _features(events: Events, rows: Ints) -> list[bytes | None]:
    objects = documents_of(events.values, rows)
    featured = events.featured[rows].tolist()
    return [_encode(each) if own else None for each, own in zip(objects, featured, strict=True)]


def arrivals_from_file(
    events: Events, ids: dict[int, str], file: str, lines: Sequence[int]
) -> dict[int, Arrival]:
    """In a file, the events' own times are the windows' clock."""
    clock = np.nan_to_num(events.times)
    return arrivals_of(events, ids, clock, lambda row: Original(file, 0, lines[row]))
