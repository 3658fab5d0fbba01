"""A record's value as a JSON object."""

import re
from typing import Any

from pydantic_core import from_json

from streamnb.errors import BadEvent, Reason
from streamnb.fields.field import DEEPEST, LARGEST_EVENT, Document, Value
from streamnb.fields.values import wrong
from streamnb.formats.framing import hint_for, unframed

# An escaped backslash, a whole surrogate pair, or half of one.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def parse(value: Value) -> Document:
    if isinstance(value, BadEvent):
        raise value
    if not isinstance(value, bytes):
        return value or {}
    if len(value) > LARGEST_EVENT:
        message = f"the event has {len(value):,} bytes, and the limit is {LARGEST_EVENT:,}"
        raise BadEvent(Reason.TOO_LARGE, message)
    text = unframed(value)
    try:
        document = _from_json(text)
    except ValueError as error:
        fault = _diagnose(text, str(error))
        fault.message += hint_for(value)
        raise fault from None
    if not isinstance(document, dict):
        raise wrong("the event to be a JSON object", document)
    return document


def _from_json(value: bytes) -> Any:
    """JavaScript writes half a surrogate pair where a text was cut inside an emoji."""
    try:
        return from_json(value)
    except ValueError:
        return from_json(_ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], value))


def _diagnose(value: bytes, complaint: str) -> BadEvent:
    try:
        value.decode()
    except UnicodeDecodeError as error:
        message = f"the event is not UTF-8: byte {value[error.start]:#04x} at offset {error.start}"
        return BadEvent(Reason.INVALID_UTF8, message)
    if complaint.startswith("recursion limit"):
        return BadEvent(Reason.TOO_DEEP, f"the event is nested more than {DEEPEST} levels deep")
    return BadEvent(Reason.INVALID_JSON, f"the event is not valid JSON: {complaint}")
