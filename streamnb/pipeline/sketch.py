"""A small sample of the rows that taught a model, by which to know them again.

It keeps the lowest checksums, so two inputs keep the same rows of those that they share.
"""

import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from streamnb.fields.field import Value

_SIZE = 1024  # it then holds about ten rows of any hundredth of the input
_LEAST_ROWS = 5  # fewer may be the same by chance
_MARGIN = 0.05  # a share of repeated rows that is too small to mention
_encode = msgspec.json.Encoder(enc_hook=repr).encode


class Sketch:
    def __init__(self, counts: Mapping[int, int] | None = None) -> None:
        self.counts = Counter(counts)
        """How often each kept checksum came."""
        self._highest = math.inf
        self._trim()

    def add(self, rows: Sequence[Value]) -> None:
        texts = [row.strip() if isinstance(row, bytes) else _encode(row) for row in rows]
        checksums = np.fromiter(map(zlib.crc32, texts), np.int64)
        self.counts.update(checksums[checksums <= self._highest].tolist())
        self._trim()

    def known_to(self, earlier: "Sketch") -> float | None:
        """The share of these rows that came earlier too, if chance does not explain it."""
        highest = earlier._highest
        shared = {key: n for key, n in self.counts.items() if key <= highest}
        rows = sum(shared.values())
        if rows < _LEAST_ROWS or not earlier.counts:
            return None
        times = {earlier.counts[key] / n for key, n in shared.items()}
        if len(times) == 1 and min(times) >= 1:  # the same rows, however often they were learned
            return 1.0
        known = sum(n for key, n in shared.items() if key in earlier.counts) / rows
        # A new row repeats an earlier one about as often as those repeat each other.
        chance = sum(n for n in earlier.counts.values() if n > 1) / earlier.counts.total()
        error = math.sqrt(chance * (1 - chance) / rows)
        return known if known > chance + 3 * error + _MARGIN else None

    def after(self, earlier: "Sketch") -> "Sketch":
        """Both in one. Rows that were learned again count once, as they did not come by chance."""
        again = self.known_to(earlier) is not None
        return Sketch(self.counts | earlier.counts if again else self.counts + earlier.counts)

    def _trim(self) -> None:
        if len(self.counts) >= _SIZE:
            ascending = sorted(self.counts)
            self._highest = ascending[_SIZE - 1]
            for checksum in ascending[_SIZE:]:
                self.counts.pop(checksum)
