"""The types of an event's values, from which pydantic writes its JSON Schema."""

import re
from typing import Annotated, Any

from pydantic import Field

from streamnb.fields import values

Scalar = str | bool | int | float


def text(*patterns: str) -> Any:
    """Text that matches one of the patterns. JSON Schema has no flag to ignore case."""
    either = re.sub("[a-z]", lambda m: f"[{m[0]}{m[0].upper()}]", "|".join(patterns))
    return Annotated[str, Field(pattern=rf"^\s*({either})\s*$")]


# A table's cell holds a number, a flag or a list as text.
_MISSING = r"|\?|n/?a|null|nan"
_DIGITS = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?"
Json = Annotated[str, Field(pattern=r"^(\s*[\[{]|$)")]
Bit = Annotated[int, Field(ge=0, le=1)] | bool
Flag: Any = Bit | text(_MISSING, r"[01](\.0+)?|true|false|yes|no|y|n") | None


def number(low: float | None, high: float | None) -> Any:
    low = -values.LARGEST_NUMBER if low is None else low
    high = values.LARGEST_NUMBER if high is None else high
    return Annotated[float, Field(ge=low, le=high)] | text(_MISSING, _DIGITS) | None


def bounded(longest: int) -> Any:
    return Annotated[str, Field(max_length=longest)] | float | bool | None
