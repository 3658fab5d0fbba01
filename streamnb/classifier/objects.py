"""Python's, numpy's and pandas' objects as the JSON values that a producer would have sent."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from streamnb.errors import BadEvent, Reason
from streamnb.fields.field import DEEPEST, LARGEST_EVENT, Document, lookup

_PANDAS_MISSING = {"NAType", "NaTType"}
_UNBOXED_AS = {"M": "datetime64[us]", "m": "timedelta64[us]", "f": "float64", "c": "complex128"}


def as_document(event: object, fields: Iterable[str]) -> Document | BadEvent:
    """A copy of these fields, or what is wrong with them. Other fields may hold anything."""
    if not isinstance(event, Mapping):
        message = f"expected the event to be a dict, got {type(event).__name__}"
        return BadEvent(Reason.WRONG_TYPE, message)
    given, document = dict(event), {}
    for name in fields:
        try:
            document[name] = plain(lookup(given, name))
        except BadEvent as error:
            return BadEvent(error.reason, f"{name}: {error.message}")
    return document


def plain(value: Any, depth: int = DEEPEST - 1) -> Any:
    """The value in JSON's own types. A subclass, such as an enum, becomes its base."""
    if depth < 0:
        raise BadEvent(Reason.TOO_DEEP, f"the value is nested more than {DEEPEST} levels deep")
    match value:
        case None | bool():
            return value
        case str():
            return _text(value)
        case float():
            return None if math.isnan(value) else float(value)
        case int():
            return int(value)
        case np.ndarray() | np.generic():
            return plain(_unboxed(value), depth)
        case _ if type(value).__name__ in _PANDAS_MISSING:
            return None
        case date():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case Decimal() | UUID():
            return None if value != value else str(value)
        case Mapping():
            return {_key(key): plain(item, depth - 1) for key, item in value.items()}
        case list() if set(map(type, value)) == {float} and not math.isnan(sum(value)):
            return list(value)  # an embedding: item by item, this would take far longer
        case list() | tuple() | Set():
            return [plain(item, depth - 1) for item in value]
    raise BadEvent(Reason.WRONG_TYPE, f"expected a JSON value, got {type(value).__name__}")


def _unboxed(value: Any) -> Any:
    """`tolist` would give nanoseconds as a bare number, and a long double as itself."""
    kind = _UNBOXED_AS.get(value.dtype.kind)
    return (value.astype(kind) if kind else value).tolist()


def _text(value: str) -> str:
    try:
        encoded = value.encode()
    except UnicodeEncodeError:
        raise BadEvent(Reason.INVALID_UTF8, "the text has a lone surrogate") from None
    if len(encoded) > LARGEST_EVENT:
        message = f"the text has {len(encoded):,} bytes, and the limit is {LARGEST_EVENT:,}"
        raise BadEvent(Reason.TOO_LARGE, message)
    return str.__str__(value)


def _key(key: object) -> str:
    found = plain(key, 0)
    if found is None:
        return ""
    return found if isinstance(found, str) else json.dumps(found)
