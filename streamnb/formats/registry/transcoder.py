"""The step in front of the engine: framed records to JSON. Others pass as they are."""

import base64
import json
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from typing import Any
from uuid import UUID

from streamnb.errors import BadEvent, Reason, Transient
from streamnb.fields.field import DEEPEST, LARGEST_EVENT, Value
from streamnb.fields.values import of_decimal
from streamnb.formats.framing import BY_GUID, BY_NUMBER, SCHEMA_HEADER
from streamnb.formats.registry.avro import AvroReader
from streamnb.formats.registry.protobuf import ProtobufReader
from streamnb.formats.registry.schemas import Schemas
from streamnb.kafka.client import Headers

Reader = Callable[[BytesIO], Any]

_READERS: dict[str, Callable[[Any], Reader]] = {"AVRO": AvroReader, "PROTOBUF": ProtobufReader}
_FRAME_BYTES = {BY_NUMBER: 5, BY_GUID: 17}
_SCHEMAS_KEPT = 1000


class Transcoder:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._reader = lru_cache(_SCHEMAS_KEPT)(self._new_reader)

    def to_json(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None]
    ) -> list[Value]:
        """Raises `Transient` if a schema is needed that the registry cannot give just now."""
        lacking: dict[bytes, BadEvent] = {}  # asked for once in a batch
        return [self._one(*record, lacking) for record in zip(values, headers, strict=True)]

    def close(self) -> None:
        self._schemas.close()

    def _one(
        self, value: bytes | None, headers: Headers | None, lacking: dict[bytes, BadEvent]
    ) -> Value:
        if value is None or len(value) > LARGEST_EVENT:
            return value
        # With Protobuf, the header also holds the message's number, which else follows the id.
        header = dict(headers).get(SCHEMA_HEADER) if headers else None
        if header is None and value[:1] not in _FRAME_BYTES:
            return value
        framed = (header or b"") + value
        size = _FRAME_BYTES.get(framed[:1])
        if size is None or len(framed if header is None else header) < size:
            place = "the record's start" if header is None else f"the header {SCHEMA_HEADER}"
            return BadEvent(Reason.INVALID_RECORD, f"{place} holds no whole schema id")
        frame, payload = framed[:size], framed[size:]
        if frame not in lacking:
            try:
                reader = self._reader(frame)
            except BadEvent as fault:
                lacking[frame] = BadEvent(fault.reason, fault.message)
            else:
                return payload if reader is None else _transcode(reader, payload, frame)
        return lacking[frame]

    def _new_reader(self, frame: bytes) -> Reader | None:
        """None for JSON."""
        kind, sources = self._schemas.find(_id_in(frame))
        if kind == "JSON":
            return None
        try:
            return _READERS[kind](sources)
        except (MemoryError, OSError, Transient):  # the machine's fault, and not the record's
            raise
        except Exception as error:  # each library has many kinds, and no list of them
            message = f"schema {_id_in(frame)} cannot be read as {kind}: {type(error).__name__}"
            raise BadEvent(Reason.UNKNOWN_SCHEMA, message) from None


def _id_in(frame: bytes) -> int | UUID:
    return int.from_bytes(frame[1:]) if frame[:1] == BY_NUMBER else UUID(bytes=frame[1:])


def _transcode(reader: Reader, payload: bytes, frame: bytes) -> bytes | BadEvent:
    stream = BytesIO(payload)
    try:
        text = _encode(reader(stream)).encode()
    except RecursionError:
        return BadEvent(Reason.TOO_DEEP, f"the event is nested more than {DEEPEST} levels deep")
    except Exception as error:
        problem = "it ends too soon" if isinstance(error, EOFError) else type(error).__name__
    else:
        if stream.tell() == len(payload):
            return text
        problem = f"{len(payload) - stream.tell():,} bytes are left over"
    message = f"the record does not fit its schema, {_id_in(frame)}: {problem}"
    return BadEvent(Reason.INVALID_RECORD, message)


def _plain(value: object) -> object:
    match value:
        case Decimal():
            return of_decimal(value)
        case date() | time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)  # a UUID


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_plain
).encode
