"""Avro, read by the schema that it was written with."""

import json
from io import BytesIO
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

from streamnb.formats import connect
from streamnb.formats.registry.schemas import Source

_CONNECT_TIME = "streamnb-connect-time"


class AvroReader:
    def __init__(self, sources: list[Source]) -> None:
        *referred, own = (json.loads(each.text, object_hook=_with_logical_type) for each in sources)
        named: dict[str, Any] = {}
        for schema in referred:
            fastavro.parse_schema(schema, named)
        # Only a record remembers the names, and one with a single field has that field's bytes.
        whole = {"type": "record", "name": "_streamnb", "fields": [{"name": "value", "type": own}]}
        self._schema = fastavro.parse_schema(whole, named)

    def __call__(self, stream: BytesIO) -> Any:
        whole: Any = fastavro.schemaless_reader(stream, self._schema)
        return whole["value"]


def _with_logical_type(schema: dict[str, Any]) -> dict[str, Any]:
    """Debezium's dates and times have only Kafka Connect's name for their type."""
    is_time = str(schema.get("connect.name")) in connect.PER_SECOND
    return schema | {"logicalType": _CONNECT_TIME} if is_time else schema


def _read_connect_time(count: int, schema: Any, _: Any = None) -> str | int:
    return connect.moment(count, connect.PER_SECOND[schema["connect.name"]])


LOGICAL_READERS.update({f"{kind}-{_CONNECT_TIME}": _read_connect_time for kind in ("int", "long")})
