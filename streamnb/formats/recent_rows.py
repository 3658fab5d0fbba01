"""The features that a table's rows had lately, for databases whose updates do not tell."""

import random
import zlib

import numpy as np

_SETS, _WAYS = 1 << 19, 4  # 32 MiB, for far more rows than wait for their write-back at one time
_ENTRY = np.dtype([("row", np.uint32), ("features", np.uint32), ("since", np.float64)])


class RecentRows:
    """A set-associative cache of checksums. It takes memory as it fills, and is never stored."""

    def __init__(self) -> None:
        self._sets = np.zeros((_SETS, _WAYS), _ENTRY)
        self._random = random.Random(0)

    def repeats(self, row: object, features: object, time: float) -> bool:
        """Notes the row's features, and tells whether it had them before this time.

        So a change that is read again, after an aborted transaction, is no repeat of itself.
        """
        key, checksum = _checksum(row), _checksum(features)
        entries = self._sets[key % _SETS]
        way = self._way_for(key, entries["row"].tolist())
        known_key, known_checksum, since = entries[way].item()
        if (known_key, known_checksum) == (key, checksum) and since < time:
            return True
        entries[way] = key, checksum, time
        return False

    def _way_for(self, key: int, keys: list[int]) -> int:
        """Its own, a free one, or any.

        Were the oldest row pushed out, a write-back loop of more rows than fit would never end.
        """
        for wanted in key, 0:
            if wanted in keys:
                return keys.index(wanted)
        return self._random.randrange(_WAYS)


def _checksum(value: object) -> int:
    return zlib.crc32(repr(value).encode())
