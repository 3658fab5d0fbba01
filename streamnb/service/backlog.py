"""Records that have been polled, and wait for a step with time for them."""

from collections import deque
from operator import length_hint

import numpy as np

from streamnb.compiled.arrays import Ints
from streamnb.kafka.client import Partition, Records
from streamnb.pipeline.engine import BATCH_ROWS
from streamnb.service.join.records import unpacked_size

_PORTION_BYTES = 2 << 20
_LEAST_COST = _PORTION_BYTES // BATCH_ROWS


class Backlog:
    """Hands the records out in order, in portions of about one batch's work."""

    def __init__(self, join_topic: str, input_rows: int) -> None:
        """A portion has at most `input_rows` records of the input."""
        self._join_topic = join_topic
        self._least_input_cost = _LEAST_COST * BATCH_ROWS // input_rows
        self._portions = deque[list[Records]]()

    def __bool__(self) -> bool:
        return bool(self._portions)

    def add(self, polled: list[Records]) -> None:
        portions: dict[int, list[Records]] = {}
        spent = 0
        for records in polled:
            costs = self._costs(records)
            numbers = (spent + costs.cumsum() - costs) // _PORTION_BYTES
            starts = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist()]
            for start, stop in zip(starts, [*starts[1:], len(costs)], strict=True):
                portions.setdefault(numbers[start], []).append(records.rows(start, stop))
            spent += costs.sum()
        self._portions.extend(portions.values())

    def take(self) -> list[Records]:
        return self._portions.popleft()

    def starts(self) -> dict[Partition, int]:
        """The offset of the first record that waits, in each partition that has any."""
        waiting = [records for portion in self._portions for records in portion]
        return {records.partition: records.offsets[0] for records in reversed(waiting)}

    def clear(self) -> None:
        self._portions.clear()

    def _costs(self, records: Records) -> Ints:
        if records.partition.topic == self._join_topic:
            sizes = np.fromiter(map(unpacked_size, records.values), np.int64)
            return np.maximum(sizes, _LEAST_COST)
        sizes = np.fromiter(map(length_hint, records.values), np.int64)
        return np.maximum(sizes, self._least_input_cost)
