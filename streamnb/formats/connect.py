"""Kafka Connect's encodings of decimals, dates and times, as plain JSON values."""

import base64
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from streamnb.fields import values as read

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_LONGEST_DECIMAL = 1024  # bytes, and digits of scale
_DAYS = 0
PER_SECOND = {
    "io.debezium.time.Date": _DAYS,
    "io.debezium.time.Timestamp": 10**3,
    "io.debezium.time.MicroTimestamp": 10**6,
    "io.debezium.time.NanoTimestamp": 10**9,
    "org.apache.kafka.connect.data.Date": _DAYS,
    "org.apache.kafka.connect.data.Timestamp": 10**3,
}
"""The types that count from 1970: how many make a second, or else that they are days."""


def members(schema: Any) -> dict[str, Any]:
    """The schema of each field of a struct."""
    fields = schema.get("fields") if isinstance(schema, dict) else None
    if not isinstance(fields, list):
        return {}
    return {str(field.get("field")): field for field in fields if isinstance(field, dict)}


def plain(value: Any, schema: Any) -> Any:
    """A decimal as a number, and a date or time in ISO 8601. `schema` may be None."""
    if isinstance(value, dict) and value.keys() == {"scale", "value"}:  # a NUMERIC of any scale
        return _base64_decimal(value["value"], value["scale"])
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [plain(item, schema.get("items")) for item in value]
    name, parameters = str(schema.get("name")), schema.get("parameters")
    if name == _DECIMAL and isinstance(value, str) and isinstance(parameters, dict):
        return _base64_decimal(value, parameters.get("scale"))
    if name in PER_SECOND and isinstance(value, int):
        return moment(value, PER_SECOND[name])
    return value


def moment(count: int, per_second: int) -> str | None:
    """PostgreSQL's infinity is missing, as is any other time beyond the years 1 to 9999."""
    if count in read.ENDLESS:  # in nanoseconds it would be a time in 2262
        return None
    try:
        if per_second == _DAYS:
            return (_EPOCH + timedelta(days=count)).date().isoformat()
        return (_EPOCH + timedelta(microseconds=count * 10**6 // per_second)).isoformat()
    except OverflowError:
        return None


def decimal(digits: bytes, scale: Any) -> Any:
    """One that cannot be read is an object, which no field takes for a number."""
    with suppress(OverflowError, TypeError, ValueError):
        places = int(scale)
        if max(len(digits), abs(places)) <= _LONGEST_DECIMAL:
            return read.of_decimal(Decimal(f"{int.from_bytes(digits, signed=True)}e{-places}"))
    return {"scale": scale, "value": base64.b64encode(digits).decode()}


def _base64_decimal(encoded: Any, scale: Any) -> Any:
    try:
        return decimal(base64.b64decode(encoded, validate=True), scale)
    except (TypeError, ValueError):
        return {"scale": scale, "value": encoded}
