"""Predictions that the output topic has no room for. Their events become dead letters."""

from collections.abc import Iterable
from itertools import repeat
from operator import length_hint

import msgspec

from streamnb.compiled.arrays import Ints
from streamnb.errors import BadEvent, Reason
from streamnb.events.checked import NO_TENANT
from streamnb.events.decode import Events
from streamnb.fields.field import Faults
from streamnb.fields.values import LONGEST_LABEL
from streamnb.pipeline.router import Router
from streamnb.service.outbox import Send, size_of
from streamnb.tenants.models import Key

_FIXED = 1000  # bytes for the names of a prediction's fields, its counts and its source
_NUMBER = 28  # with the punctuation around it
_LONGEST_LABEL = 6 * LONGEST_LABEL + 2  # with each character escaped, and in quotes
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


def may_be_learned_in_vain(router: Router, events: Events, room: int) -> bool:
    """Whether an event that is both learned and published might have no room for its prediction."""
    config, output, targets = router.config, router.config.output, router.config.events.targets
    if not output.predict_labelled and len(targets) == 1:
        return False
    rows = (events.usable & events.featured & events.labelled).nonzero()[0]
    if len(rows) == 0:
        return False
    room = room // 2 - _longest(events.ids) - _longest(events.written_tenants)
    room = (room - _longest(events.included_in(rows))) // len(targets) - _longest(targets)
    room -= _FIXED + output.explain * (_longest(config.features) + _TERM)
    if output.top_k and _of_classes(output.top_k, _LONGEST_LABEL) <= room:
        return False
    labels = _labels(router, events)
    return _of_classes(min(output.top_k or len(labels), len(labels)), _longest(labels)) > room


def _of_classes(listed: int, longest: int) -> int:
    return (2 * listed + 2) * (longest + _NUMBER)


def _labels(router: Router, events: Events) -> set[str]:
    """All that these events' models know, or may come to."""
    labels = set[str]()
    for target in router.config.events.targets:
        given = set(filter(None, events.of_target(target).labels))
        for tenant in set(events.tenants) or [NO_TENANT]:
            classes = router.models.to_read(Key(tenant, target)).classes
            labels.update(classes.labels, map(classes.resolve, given))
            router.models.settle()
    return labels


def _longest(values: Iterable[object]) -> int:
    return max(map(len, map(msgspec.json.encode, values)), default=0)
