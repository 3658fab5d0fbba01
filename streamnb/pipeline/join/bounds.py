"""What has to go when one id holds too much. An entry must fit into one Kafka record."""

import math
from typing import NamedTuple

from streamnb.pipeline.join.matching import Example
from streamnb.pipeline.join.records import Held

MOST_WAITING = 64
_WAITING_BYTES = 256 << 10
_MOST_OTHERS = 16
_TAUGHT_BYTES = 100


class Excess(NamedTuple):
    records: list[Held]
    example: Example | None = None
    """The example that they make."""
    waiting: bool = False
    """Whether it is a label that waits for its event."""


def excess(
    records: list[Held], examples: list[Example], waiting: list[Held], room: float
) -> Excess | None:
    """Too many waiting labels lose the newest. Else what has no effect goes, then the oldest."""
    if len(records) == 1 or (room == math.inf and len(records) <= _MOST_OTHERS and not waiting):
        return None
    hoping = [held for held in waiting if not held.ended]
    if len(hoping) > MOST_WAITING or sum(map(_size, hoping)) > _WAITING_BYTES:
        return Excess([hoping[-1]], waiting=True)
    if len(records) - len(hoping) <= _MOST_OTHERS and sum(map(_size, records)) <= room:
        return None
    needed = {id(held) for held in hoping}
    needed |= {id(held) for example in examples for held in (example.event, example.verdict)}
    for held in records:
        if id(held) not in needed:
            return Excess([held])
    if hoping and len(examples) < 2:
        return Excess([hoping[-1]], waiting=True)
    oldest = examples[0]
    return Excess([oldest.event, oldest.verdict or oldest.event], oldest)


def remove(records: list[Held], gone: list[Held]) -> None:
    """By identity, since two records can be equal."""
    identities = set(map(id, gone))
    records[:] = [held for held in records if id(held) not in identities]


def _size(held: Held) -> int:
    forecast = len(held.forecast) if isinstance(held.forecast, bytes) else 0
    history = sum(_TAUGHT_BYTES + len(taught.label or "") for taught in held.history)
    return held.arrival.size + forecast + history
