"""Predictions that the output topic has no room for. Their events become dead letters."""

from collections.abc import Iterable
from itertools import repeat
from operator import length_hint

import msgspec

from streamnb.compiled.arrays import Ints
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.fields.field import Faults
from streamnb.pipeline.engine import Engine
from streamnb.service.outbox import Send, size_of

_FIXED = 1000  # bytes for the names of a prediction's fields, its counts and its source
_NUMBER = 28  # with the punctuation around it
_TERM = 700  # of an explanation, but for its feature's name


def too_large(send: Send, rows: Ints, room: int) -> Faults:
    """`rows` are those of the events that the predictions are for.

    The key and the headers of each are known to take at most half of the room.
    """
    if max(map(length_hint, send.values), default=0) <= room // 2:
        return {}
    faults = {}
    keys, headers = send.keys or repeat(None), send.headers or repeat(None)
    for row, value, key, kept in zip(rows.tolist(), send.values, keys, headers, strict=False):
        if (size := len(value or b"") + size_of(key, kept)) > room:
            message = (
                f"the prediction has {size:,} bytes, and the output topic has room for {room:,}; "
                "raise its max.message.bytes, or lower output.top_k, explain or include"
            )
            faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return faults


def may_be_learned_in_vain(engine: Engine, events: Events, room: int) -> bool:
    """Whether an event that is both learned and published might have no room for its prediction."""
    config, output = engine.config, engine.config.output
    if not output.predict_labelled:
        return False
    rows = (events.usable & events.featured & events.labelled).nonzero()[0]
    if len(rows) == 0:
        return False
    classes = engine.model.classes
    labels = {*classes.labels, *map(classes.resolve, filter(None, set(events.labels)))}
    listed = min(output.top_k or len(labels), len(labels))
    size = _FIXED + (2 * listed + 2) * (_longest(labels) + _NUMBER)
    size += output.explain * (_longest(config.features) + _TERM)
    size += _longest(events.ids) + _longest(events.included_in(rows))
    return size > room // 2


def _longest(values: Iterable[object]) -> int:
    return max(map(len, map(msgspec.json.encode, values)), default=0)
