"""Readers of single JSON values. Each gives None or NaN for a missing one, or raises `BadEvent`."""

import json
import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import from_json

from streamnb.errors import BadEvent, Reason

LARGEST_NUMBER = 1e100  # its square, weighted and summed, must stay finite
LARGEST_WEIGHT = 1e15
LONGEST_LABEL = 256
LONGEST_ID = 1024
NO_FLAG = 2
LATEST_TIME = 1e11  # as seconds this is the year 5138; as milliseconds, 1973
EPOCH_UNITS = (1, 10**3, 10**6, 10**9)
"""How many make a second. A time is in the first by which it lies before `LATEST_TIME`."""
EPOCH = "epoch seconds, milliseconds, microseconds or nanoseconds"
ENDLESS = (9223372036825200000, -9223372036832400000, "infinity", "-infinity")
"""PostgreSQL's infinite timestamps, as its JDBC driver counts them and as it spells them."""

_MISSING = {"", "?", "na", "n/a", "null", "nan"}
_FLAGS = dict.fromkeys(["1", "true", "yes", "y"], 1) | dict.fromkeys(["0", "false", "no", "n"], 0)
_WHOLE = re.compile(r"(-?\d+)\.0+")


def shown(value: object) -> str:
    """A value as a message may quote it: short, and with nothing that a terminal would obey."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value[:41] if isinstance(value, str) else value, ensure_ascii=False)
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text if len(text) <= 42 else text[:40] + "…"


def wrong(expected: str, value: object, reason: Reason = Reason.WRONG_TYPE) -> BadEvent:
    return BadEvent(reason, f"expected {expected}, got {shown(value)}")


def scalar(value: Any) -> str | None:
    """The text of a label or category: true is "true", and 1, 1.0 and "1.0" are all "1"."""
    if isinstance(value, str):
        text = value.strip()
        whole = text.endswith("0") and _WHOLE.fullmatch(text)
        return whole[1] if whole else text or None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if math.isinf(value):
            raise wrong("a finite number", value, Reason.OUT_OF_RANGE)
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, int):
        return str(value)
    if value is None:
        return None
    raise wrong("text, a number or a boolean", value)


def label(value: Any) -> str | None:
    text = scalar(value)
    if text is not None and len(text) > LONGEST_LABEL:
        raise wrong(f"at most {LONGEST_LABEL} characters", value, Reason.TOO_LARGE)
    return text


def identifier(value: Any) -> str | None:
    text = value or None if isinstance(value, str) else scalar(value)
    if text is not None and len(text) > LONGEST_ID:
        raise wrong(f"at most {LONGEST_ID} characters", value, Reason.TOO_LARGE)
    return text


def number(value: Any, low: float = -LARGEST_NUMBER, high: float = LARGEST_NUMBER) -> float:
    if value is None or (isinstance(value, str) and value.strip().lower() in _MISSING):
        return math.nan
    if isinstance(value, bool) or (isinstance(value, str) and "_" in value):
        raise wrong("a number", value)
    try:
        parsed = float(value)
    except OverflowError:
        parsed = math.inf
    except (TypeError, ValueError):
        raise wrong("a number", value) from None
    if parsed < low or parsed > high:
        raise wrong(f"a number from {low:g} to {high:g}", value, Reason.OUT_OF_RANGE)
    return parsed


def of_decimal(value: Decimal) -> int | float:
    """As JSON would be read: a whole one keeps all its digits, which an id needs."""
    whole = value.is_finite() and value == value.to_integral_value()
    return int(value) if whole and value.adjusted() < LONGEST_ID else float(value)


def flag(value: Any) -> int | None:
    if value is None or value in (0, 1):
        return None if value is None else int(value)
    text = None if isinstance(value, dict | list) else (scalar(value) or "").lower()
    if text in _MISSING:
        return None
    if text not in _FLAGS:
        raise wrong("0/1, true/false, yes/no or y/n", value)
    return _FLAGS[text]


def time(value: Any) -> float:
    """Epoch seconds."""
    if value in ENDLESS:
        return math.nan
    try:
        epoch = number(value, -math.inf, math.inf)
    except BadEvent:
        return _iso_time(value)
    for per_second in EPOCH_UNITS:
        if not abs(epoch) >= LATEST_TIME * per_second:
            return epoch / per_second
    raise wrong(EPOCH, value, Reason.OUT_OF_RANGE)


def _iso_time(value: Any) -> float:
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except (AttributeError, ValueError):
        raise wrong(f"an ISO 8601 time, or {EPOCH}", value) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def unpacked(value: Any) -> Any:
    """A list or object, also where a CSV cell holds it as JSON."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return from_json(value)
        except ValueError:
            raise wrong("a list or object in valid JSON", value) from None
    return value


def flattened(values: list[Any]) -> list[Any]:
    """The items of a list and of the lists within it, but for nulls."""
    items = []
    for value in values:
        if isinstance(value, list):
            items += flattened(value)
        elif value is not None:
            items.append(value)
    return items


def text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    parts = flattened(value) if isinstance(value, list) else [value]
    for part in parts:
        if not isinstance(part, str):
            raise wrong("text", part)
    return "\n".join(parts)


def token_counts(value: Any) -> dict[str, float] | None:
    """A token may be blank, and its count 0 or NaN."""
    value = unpacked(value)
    if value is None or value == "":
        return None
    if isinstance(value, dict):
        return {key: number(count, 0, LARGEST_WEIGHT) for key, count in value.items()}
    if not isinstance(value, list):
        raise wrong("a list of tokens, or an object of counts", value)
    spelled = set(map(type, value)) <= {str}
    tokens = value if spelled else filter(None, map(scalar, flattened(value)))
    counts: dict[str, float] = {}
    for token in tokens:
        counts[token] = counts.get(token, 0) + 1
    return counts


def binary_cells(value: Any, longest: int) -> bytes | None:
    """A byte for each position: 0, 1 or NO_FLAG."""
    value = unpacked(value)
    items = value if isinstance(value, list) else [value]
    if len(items) > longest:
        message = f"expected at most {longest} flags (max_values), got {len(items)}"
        raise BadEvent(Reason.TOO_LARGE, message)
    try:
        packed = bytes(items)  # only of whole numbers and booleans
    except (TypeError, ValueError):
        pass
    else:
        if not packed.translate(None, b"\0\1"):
            return packed or None
    packed = bytes([NO_FLAG if (bit := flag(item)) is None else bit for item in items])
    return packed if packed.count(NO_FLAG) < len(packed) else None


def bit_counts(value: Any) -> tuple[int, int] | None:
    """How often 0 occurs, and how often 1."""
    value = unpacked(value)
    if value is None or value == "":
        return None
    if not isinstance(value, list | str):
        raise wrong('a list of 0 and 1, or text such as "0101"', value)
    bits = value.strip() if isinstance(value, str) else value
    zeros, ones = (bits.count(bit) for bit in ("01" if isinstance(bits, str) else (0, 1)))  # type: ignore[arg-type]
    if zeros + ones < len(bits):
        stray = value if isinstance(value, str) else next(b for b in bits if b not in (0, 1))
        raise wrong("only 0 and 1", stray)
    return zeros, ones
