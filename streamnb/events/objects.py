"""Python's, numpy's and pandas' objects as the JSON that a producer would have sent."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from streamnb.errors import BadEvent, Reason
from streamnb.events.fields import lookup
from streamnb.events.parse import DEEPEST

_PANDAS_MISSING = {"NAType", "NaTType"}


def as_json(event: object, fields: Iterable[str]) -> bytes | BadEvent:
    """These fields of the event, or what is wrong with it. Other fields may hold anything."""
    if not isinstance(event, Mapping):
        message = (
            f"expected the event to be a dict, got {type(event).__name__}; "
            'for a DataFrame, pass frame.to_dict("records")'
        )
        return BadEvent(Reason.WRONG_TYPE, message)
    document, found = dict(event), {}
    for name in fields:
        try:
            found[name] = _plain(lookup(document, name), DEEPEST - 1)
        except BadEvent as error:
            return BadEvent(error.reason, f"{name}: {error.message}")
        except UnicodeEncodeError:
            return BadEvent(Reason.INVALID_UTF8, f"{name}: the text has a lone surrogate")
    return json.dumps(found, ensure_ascii=False).encode()


def _plain(value: Any, depth: int) -> Any:
    if depth < 0:
        raise BadEvent(Reason.TOO_DEEP, f"the value is nested more than {DEEPEST} levels deep")
    if isinstance(value, np.ndarray | np.generic):
        value = (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
    match value:
        case str():
            value.encode()
            return value
        case float():
            return None if math.isnan(value) else value
        case None | int():
            return value
        case _ if type(value).__name__ in _PANDAS_MISSING:
            return None
        case date():
            return value.isoformat()
        case Decimal() | UUID():
            return None if value != value else str(value)
        case Mapping():
            return {_key(key): _plain(item, depth - 1) for key, item in value.items()}
        case list() | tuple() | Set():
            return [_plain(item, depth - 1) for item in value]
    raise BadEvent(Reason.WRONG_TYPE, f"expected a JSON value, got {type(value).__name__}")


def _key(key: object) -> Any:
    plain = _plain(key, 0)
    return "" if plain is None else plain
