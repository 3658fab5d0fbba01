"""From checked events to the join's arrivals."""

import math
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from streamnb.events.decode import Events
from streamnb.events.values import identifier
from streamnb.model.arrays import Floats
from streamnb.pipeline.join.records import Arrival, Original

_encode = msgspec.json.Encoder().encode


def arrivals_of(
    events: Events, rows: list[int], clock: Floats, original: Callable[[int], Original]
) -> dict[int, Arrival]:
    """An arrival for each of these rows. `original` is asked for each that labels."""
    names, values = list(events.values), list(zip(*events.values.values(), strict=True))
    ats, times, weights = clock.tolist(), events.times.tolist(), events.weights.tolist()
    featured, labelling = events.featured.tolist(), (events.labelled | events.retracts).tolist()
    return {
        row: Arrival(
            id=identifier(events.ids[row]) or "",
            at=ats[row],
            time=times[row],
            features=_encode(dict(zip(names, values[row], strict=True))) if featured[row] else None,
            labels=labelling[row],
            label=events.labels[row],
            weight=None if math.isnan(weights[row]) else weights[row],
            original=original(row) if labelling[row] else None,
        )
        for row in rows
    }


def with_ids(events: Events) -> list[int]:
    """The usable rows that have one."""
    return [row for row in events.usable.nonzero()[0].tolist() if identifier(events.ids[row])]


def arrivals_from_file(
    events: Events, rows: list[int], file: str, lines: Sequence[int]
) -> dict[int, Arrival]:
    """In a file, the events' own times are the windows' clock."""
    clock = np.nan_to_num(events.times)
    return arrivals_of(events, rows, clock, lambda row: Original(file, 0, lines[row]))
