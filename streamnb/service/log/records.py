"""The kinds of record in the model log, told apart by their keys."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from streamnb.config.settings import Settings
from streamnb.container import VERSION, Damaged, require_version
from streamnb.state.ledger import Pointer
from streamnb.state.progress import Position

SETTINGS, CHECKPOINT, RESET = b"settings", b"checkpoint", b"reset"
SEED = b"seed"
"""A reset that is void if any settings precede it, since a worker may then have learned."""
START = b"start"
"""Where to begin the input. It is void if the log already has a position in it."""
TENANT = b"tenant"
"""One tenant's models are erased, or replaced by those of a snapshot."""
DROP = b"drop"
"""The models of one label field are given up."""
_LESSON = b"lesson:"
FOREIGN = "streamnb did not write it"


@contextmanager
def _parsing() -> Iterator[None]:
    """Anyone may have produced to our topics by mistake."""
    try:
        yield
    except (ValueError, LookupError, TypeError, msgspec.DecodeError):
        raise Damaged(FOREIGN) from None


def fingerprint(settings: Settings) -> str:
    """Equal for settings under which workers can share a model."""
    return hashlib.sha256(json.dumps(settings.learning(), sort_keys=True).encode()).hexdigest()[:16]


def mark_of(offset: int, key: bytes, value: bytes) -> tuple[int, int]:
    """By which to know a record again."""
    return offset, zlib.crc32(value, zlib.crc32(key))


def encode_settings(number: int, settings: Settings, join: dict[str, int]) -> bytes:
    return _encode(number=number, settings=settings.model_dump(mode="json"), join=join)


@_parsing()
def decode_settings(value: bytes) -> tuple[int, Settings, dict[str, int]]:
    """The number, the settings, and the partition count of the join topic, by its id."""
    record = _decode(value)
    return record["number"], Settings.model_validate(record["settings"]), record["join"]


def encode_start(positions: dict[str, Position]) -> bytes:
    return _encode(positions=positions)


@_parsing()
def decode_start(value: bytes) -> dict[str, Position]:
    return msgspec.convert(_decode(value)["positions"], dict[str, Position])


def encode_pointer(pointer: Pointer) -> bytes:
    return _encode(pointer=pointer)


@_parsing()
def decode_pointer(key: bytes, offset: int, value: bytes) -> Pointer:
    """A reset's era, and all that it covers, begin where it happens to land."""
    pointer = msgspec.convert(_decode(value)["pointer"], Pointer)
    if key in (RESET, SEED):
        pointer.era = pointer.covers = offset
    return pointer


class TenantChange(msgspec.Struct):
    tenant: str
    time: float
    pointer: Pointer | None = None
    """To a snapshot of that tenant alone. None to erase it."""
    erasures: dict[str, int] = {}
    """For each partition of the join, the offset of the record that erases the tenant there."""


def encode_tenant(change: TenantChange) -> bytes:
    return _encode(change=change)


@_parsing()
def decode_tenant(value: bytes) -> TenantChange:
    return msgspec.convert(_decode(value)["change"], TenantChange)


def encode_drop(target: str) -> bytes:
    return _encode(target=target)


@_parsing()
def decode_drop(value: bytes) -> str:
    """The label field's key."""
    return str(_decode(value)["target"])


def _encode(**fields: object) -> bytes:
    return msgspec.json.encode({"version": VERSION, **fields})


def _decode(value: bytes) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(value)
    require_version(record["version"])
    return record


def split_lesson(id: str, lesson: bytes, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. The key is `lesson:<id>:<index of this piece>:<number of pieces>`."""
    starts = range(0, len(lesson), size)
    for index, start in enumerate(starts):
        yield _LESSON + f"{id}:{index}:{len(starts)}".encode(), lesson[start : start + size]


@_parsing()
def lesson_piece(key: bytes) -> tuple[str, int, int] | None:
    if not key.startswith(_LESSON):
        return None
    _, id, index, count = key.decode().split(":")
    return id, int(index), int(count)
