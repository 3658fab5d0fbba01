"""From checked events to the join's arrivals."""

import math
from collections.abc import Callable

import msgspec
import numpy as np

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.events.fields import lookup
from streamnb.events.values import identifier, shown
from streamnb.labels.records import Arrival, Event, Label, Original


def arrivals_of(
    config: Config, events: Events, clock: list[float], original: Callable[[int], Original]
) -> dict[int, Arrival]:
    """An arrival for each usable row with an id. An event's opinion is, for now, its row."""
    weights, times = events.weights.tolist(), events.times.tolist()
    featured, late = events.featured.tolist(), (events.labelled | events.retracts).tolist()
    arrivals = {}
    for row in np.flatnonzero(events.usable).tolist():
        if (id := identifier(events.ids[row])) is None:
            continue
        event = label = None
        weight = None if math.isnan(weights[row]) else weights[row]
        if featured[row]:
            found = {name: lookup(events.documents[row], name) for name in config.features}
            features = msgspec.json.encode(found, order="sorted")
            event = Event(clock[row], features, 1.0 if weight is None else weight, times[row], row)
        if late[row]:
            label = Label(clock[row], events.labels[row], weight, None if event else original(row))
        arrivals[row] = Arrival(id, event, label)
    return arrivals


def unmatched(config: Config, id: str) -> BadEvent:
    message = f"{config.events.id}: no event with the id {shown(id)} came within labels.window"
    return BadEvent(Reason.UNMATCHED_LABEL, message)
