"""The rows of a data frame, whether pandas, Polars or PyArrow holds it."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw

from streamnb.errors import BadEvent, Reason


def as_frame(given: Any) -> nw.DataFrame[Any] | None:
    """None for all that is no frame. A lazy one is collected."""
    frame = nw.from_native(given, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def rows_of(
    frame: nw.DataFrame[Any], fields: Sequence[str], required: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Each row, with just the columns that these fields are in."""
    names = list(map(str, frame.columns))
    require_columns(names, required)
    used = [at for at, name in enumerate(names) if any(_holds(name, field) for field in fields)]
    keys = [names[at] for at in used]
    return (dict(zip(keys, row, strict=True)) for row in tuples_of(frame[:, used]))


def tuples_of(frame: nw.DataFrame[Any]) -> Iterator[tuple[Any, ...]]:
    """pandas hands out a column of text ten times as fast whole as row by row."""
    return zip(*(column.to_list() for column in frame.iter_columns()), strict=True)


def require_columns(names: Sequence[str], fields: Sequence[str]) -> None:
    """A table that lacks a feature's column is a slip, where a row that lacks its value is none."""
    present = set(names)
    for field in fields:
        if field not in present and not any(_holds(name, field) for name in names):
            raise BadEvent(Reason.NO_FEATURES, f"the table has no column {field!r}")


def _holds(column: str, field: str) -> bool:
    return field == column or field.startswith(f"{column}.")
