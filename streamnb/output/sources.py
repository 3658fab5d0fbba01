"""Where the events of a batch came from, as their predictions say it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Ints


class Sources(NamedTuple):
    """Each source is a JSON object that ends in a number."""

    heads: list[str]
    """The distinct texts before that number."""
    which: Ints
    numbers: Sequence[int]

    @staticmethod
    def lines(lines: Sequence[int]) -> "Sources":
        return Sources(['{"line":'], np.zeros(len(lines), np.int64), lines)

    @staticmethod
    def records(
        partitions: Sequence[tuple[str, int]], which: Ints, offsets: list[int]
    ) -> "Sources":
        heads = [f'{{"topic":{json.dumps(t)},"partition":{n},"offset":' for t, n in partitions]
        return Sources(heads, which, offsets)
