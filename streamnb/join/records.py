"""What the join knows of an event or a label, for one target, in a fixed number of bytes."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Bools

Records = NDArray[Any]

# What a record says of its event's class. A label is REFUSED once a model has turned it down.
NO_VERDICT, LABEL, RETRACTION, CLEARING, REFUSED = range(5)
# What the model was told of an event, if not a label's serial.
NOTHING, SILENCE, UNKNOWN = -1, -2, -3

RECORD = np.dtype(
    [
        ("high", "<i8"),  # with `low`, the key: a digest of the tenant and the id
        ("low", "<i8"),
        ("tenant", "<i8"),  # a digest, as is the target
        ("target", "<i8"),
        ("serial", "<i8"),  # where its payload was first stored, which tells the order of reading
        ("owner", "<i8"),  # the serial of the event that it belongs to; NONE while a label waits
        ("told", "<i8"),
        ("at", "<f8"),  # its time, by the windows' clock
        ("time", "<f8"),  # when the event happened, by which it ages
        ("weight", "<f8"),  # NaN if it gave none
        ("payload", "<i8"),  # three addresses in the heap, and the size of what lies at each
        ("forecast", "<i8"),
        ("history", "<i8"),
        ("payload_size", "<i4"),
        ("forecast_size", "<i4"),
        ("history_size", "<i4"),
        ("features", "<u4"),  # a checksum of their values
        ("verdict", "u1"),
        ("is_event", "?"),
        ("undated", "?"),  # whether `at` only stands in for a time
        ("ended", "?"),  # whether its window has
        ("gone", "?"),
    ],
    align=True,
)
"""This is a stored format."""

_BYTES = np.dtype((np.void, RECORD.itemsize))


def new_records(n: int) -> Records:
    records = np.zeros(n, RECORD)
    records["owner"], records["told"] = NONE, NOTHING
    return records


def chained(parts: Sequence[Records]) -> Records:
    """numpy would compare and copy them field by field."""
    return np.concatenate([part.view(_BYTES) for part in parts]).view(RECORD)


def waiting(records: Records) -> Any:
    """Which are labels without an event."""
    return (records["owner"] == NONE) & ~records["gone"]


def belonging_with(records: Records, chosen: Bools) -> Bools:
    """Which have the same event and target as one of the chosen."""
    examples = records["owner"] ^ records["target"]
    return np.isin(examples, examples[chosen])


@lru_cache(maxsize=1 << 14)
def digest(name: str) -> int:
    short = hashlib.blake2b(name.encode(), digest_size=8).digest()
    return int.from_bytes(short, "little", signed=True)


def set_keys(records: Records, names: Sequence[bytes]) -> None:
    """The hash is cryptographic, so no tenant can make up an id that meets another's."""
    digests = b"".join([hashlib.blake2s(name).digest() for name in names])
    words = np.frombuffer(digests, "<i8")
    records["high"], records["low"] = words[0::4], words[1::4]
