"""What every format yields."""

from typing import Any, NamedTuple

from streamnb.errors import BadEvent, Reason

MAX_ROW = 8 << 20
# What databases, spreadsheets and data frames write in a cell that has no value.
NULLS = frozenset(["NULL", "null", "\\N", "(null)", "[NULL]", "<null>", "<NA>", "NaN"]) | frozenset(
    ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]
)


class Rows(NamedTuple):
    """Consecutive rows: unparsed JSON, a table's cells by column, or what is wrong with one."""

    lines: list[int]  # the line on which each row starts
    events: list[bytes | dict[str, Any] | BadEvent]


def too_large() -> BadEvent:
    return BadEvent(Reason.TOO_LARGE, f"the row is larger than {MAX_ROW >> 20} MiB")
