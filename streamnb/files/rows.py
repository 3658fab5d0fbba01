"""What every format yields."""

from typing import Any, NamedTuple

import msgspec

from streamnb.errors import BadEvent, Reason

MAX_ROW = 8 << 20
# What databases, spreadsheets and data frames write in a cell that has no value.
NULLS = frozenset(["NULL", "null", "\\N", "(null)", "[NULL]", "<null>", "<NA>", "NaN"]) | frozenset(
    ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]
)

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Rows(NamedTuple):
    """Consecutive rows: unparsed JSON, a table's cells by column, or what is wrong with one."""

    lines: list[int]  # the line on which each row starts
    events: list[bytes | dict[str, Any] | BadEvent]


def as_json(items: list[Any], first: int) -> Rows:
    """Values that have types, each as a line of JSON, numbered from `first`."""
    return Rows(list(range(first, first + len(items))), list(map(_line, items)))


def _line(item: Any) -> bytes | BadEvent:
    try:
        line = _encode(item)
    except RecursionError:
        return BadEvent(Reason.TOO_DEEP, "the event is nested too deeply")
    except (TypeError, ValueError) as error:
        return BadEvent(Reason.WRONG_TYPE, f"the row cannot be written as JSON: {error}")
    return line if len(line) <= MAX_ROW else too_large()


def too_large() -> BadEvent:
    return BadEvent(Reason.TOO_LARGE, f"the row is larger than {MAX_ROW >> 20} MiB")
