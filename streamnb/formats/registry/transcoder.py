"""The step in front of the engine: framed records to JSON. Others pass as they are."""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time
from functools import lru_cache
from io import BytesIO
from typing import Any
from uuid import UUID

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason, Transient
from streamnb.fields.field import DEEPEST, LARGEST_EVENT, Value
from streamnb.formats.framing import BY_GUID, BY_NUMBER, SCHEMA_HEADER
from streamnb.formats.registry.avro import AvroReader
from streamnb.formats.registry.descriptors import declares_map_entries
from streamnb.formats.registry.protobuf import ProtobufReader
from streamnb.formats.registry.schemas import Schema, SchemaId, Schemas
from streamnb.kafka.client import Headers

Reader = Callable[[BytesIO], Any]
Lacking = dict[tuple[bytes, str], BadEvent]
"""By frame and topic, the schemas that could not be had. Each is asked for once in a batch."""

_FRAME_BYTES = {BY_NUMBER: 5, BY_GUID: 17}
_SCHEMAS_KEPT = 1000  # as many as Confluent's clients keep
_LONGEST_COMPLAINT = 300  # it goes into a header of each dead letter


class Transcoder:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._schemas = Schemas(config)
        self._reader = lru_cache(_SCHEMAS_KEPT)(self._new_reader)

    def to_json(
        self,
        values: Sequence[bytes | None],
        headers: Sequence[Headers | None],
        topics: Iterable[str],
    ) -> list[Value]:
        """Raises `Transient` if a schema is needed that the registry cannot give just now."""
        lacking: Lacking = {}
        return [self._one(*record, lacking) for record in zip(values, headers, topics, strict=True)]

    def close(self) -> None:
        self._schemas.close()

    def _one(
        self, value: bytes | None, headers: Headers | None, topic: str, lacking: Lacking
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
        if (frame, topic) not in lacking:
            try:
                reader = self._reader(frame, topic)
            except BadEvent as fault:
                lacking[frame, topic] = BadEvent(fault.reason, fault.message)
            else:
                return payload if reader is None else _transcode(reader, payload, frame)
        return lacking[frame, topic]

    def _new_reader(self, frame: bytes, topic: str) -> Reader | None:
        """None for JSON."""
        key = SchemaId(_id_in(frame), topic)
        schema = self._schemas.find(key)
        if schema.type == "JSON":
            return None
        try:
            return self._reader_of(schema, key)
        except (Fatal, MemoryError, OSError, Transient):  # no fault of the record
            raise
        except Exception as error:  # each library has many kinds, and no list of them
            message = f"schema {key.id} cannot be read as {schema.type}: {_complaint(error)}"
            raise BadEvent(Reason.UNKNOWN_SCHEMA, message) from None

    def _reader_of(self, schema: Schema, key: SchemaId) -> Reader:
        """Protobuf's text comes first: every registry has it, and message indexes count in it."""
        if schema.type == "AVRO":
            return AvroReader(schema.files)
        if schema.type != "PROTOBUF":
            raise ValueError("only Avro, Protobuf and JSON are read")
        counts_map_entries = declares_map_entries(schema.files[-1].text)
        try:
            return ProtobufReader(schema.files, counts_map_entries, self._config)
        except (SyntaxError, TypeError):  # from the compiler, and from the pool
            serialized = self._schemas.serialized(key)
            if serialized is None or serialized == schema:
                raise
            return ProtobufReader(serialized.files, counts_map_entries, self._config)


def _complaint(error: Exception) -> str:
    """On one line, and with nothing that a terminal would obey."""
    words = " ".join(str(error).split()) or type(error).__name__
    return "".join(filter(str.isprintable, words[:_LONGEST_COMPLAINT]))


def _id_in(frame: bytes) -> int | UUID:
    return int.from_bytes(frame[1:]) if frame[:1] == BY_NUMBER else UUID(bytes=frame[1:])


def _transcode(reader: Reader, payload: bytes, frame: bytes) -> bytes | BadEvent:
    stream = BytesIO(payload)
    try:
        text = _encode(reader(stream)).encode()
    except BadEvent as fault:
        return BadEvent(fault.reason, fault.message)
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


def _plain(value: bytes | date | time) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.isoformat()


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_plain
).encode
