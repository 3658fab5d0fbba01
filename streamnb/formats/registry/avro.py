"""Avro, read by the schema that it was written with."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

from streamnb.formats import connect
from streamnb.formats.registry.schemas import SchemaFile

_OURS = "streamnb"
"""The logical type that stands in for each that is read, and the key that holds its reader."""


class AvroReader:
    def __init__(self, files: list[SchemaFile]) -> None:
        *referred, own = (json.loads(file.text, object_hook=_for_reading) for file in files)
        named: dict[str, Any] = {}
        for schema in referred:
            fastavro.parse_schema(schema, named)
        # Only a record remembers the names, and one with a single field has that field's bytes.
        whole = {"type": "record", "name": "_streamnb", "fields": [{"name": "value", "type": own}]}
        self._schema = fastavro.parse_schema(whole, named)

    def __call__(self, stream: BytesIO) -> Any:
        """Bytes in a string that are not UTF-8 are replaced, as Java's reader does."""
        whole: Any = fastavro.schemaless_reader(
            stream, self._schema, handle_unicode_errors="replace"
        )
        return whole["value"]


def _for_reading(schema: dict[str, Any]) -> dict[str, Any]:
    """Without what fastavro checks and registries do not. A writer's defaults are never used."""
    schema.pop("default", None)
    logical = schema.pop("logicalType", None)
    kind = schema.get("type")
    reader: Callable[[Any, Any, Any], Any]
    if kind in ("int", "long") and str(schema.get("connect.name")) in connect.PER_SECOND:
        reader = _connect_time  # Debezium's dates and times have only Kafka Connect's name
    elif kind in ("bytes", "fixed") and logical == "decimal":
        reader = _decimal
    elif kind in ("int", "long") and f"{kind}-{logical}" in LOGICAL_READERS:
        reader = LOGICAL_READERS[f"{kind}-{logical}"]
    else:
        return schema
    return schema | {"logicalType": _OURS, _OURS: reader}


def _connect_time(count: int, schema: Any, _: Any) -> Any:
    return connect.moment(count, connect.PER_SECOND[schema["connect.name"]])


def _decimal(digits: bytes, schema: Any, _: Any) -> Any:
    return connect.decimal(digits, schema.get("scale", 0))


def _read_logical(value: Any, schema: Any, _: Any = None) -> Any:
    """A time beyond the calendar, such as the largest long for "never", is missing."""
    try:
        return schema[_OURS](value, schema, None)
    except (OverflowError, ValueError):
        return None


LOGICAL_READERS.update(
    {f"{kind}-{_OURS}": _read_logical for kind in ("int", "long", "bytes", "fixed")}
)
