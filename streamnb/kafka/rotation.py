"""The partition for records that have no key."""

import random


class Rotation:
    """Takes each topic's partitions in turn, from a random one, so that producers spread out."""

    def __init__(self) -> None:
        self._last: dict[str, int] = {}

    def next(self, topic: str, partitions: int) -> int:
        last = self._last.get(topic, random.randrange(partitions))
        self._last[topic] = (last + 1) % partitions
        return self._last[topic]
