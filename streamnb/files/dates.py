"""Dates as a locale writes them: 31.01.2024 and 1/31/24 2:05 PM and 31 Jan 2024."""

import re
from collections.abc import Iterable
from datetime import datetime

from dateutil import parser, tz

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"

_NUMERIC = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d?)(?!\d)(.*)")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def readings(cell: str) -> dict[str, str]:
    """A cell in ISO 8601, under each order of day, month and year that makes a date of it."""
    text = " ".join(cell.split())
    if len(text) > 100:
        return {}
    match = _NUMERIC.fullmatch(text)
    if not match:
        # A date that lacks a part would take it from the default.
        first, second = (_parse(text, default) for default in _DEFAULTS)
        whole = first and first == second and re.search(r"[A-Za-z]{3}", text)
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST, YEAR_FIRST), first) if first and whole else {}
    a, separator, b, c, time = match.groups()
    orders = {}
    if len(a) <= 2 and len(c) > 1:
        orders[DAY_FIRST] = c, b, a
    if len(a) <= 2 and len(c) > 1 and (separator != "." or int(b) > 12):
        orders[MONTH_FIRST] = c, a, b
    if len(a) == 4 or (len(a) == len(b) == len(c) == 2 and separator != "."):
        orders[YEAR_FIRST] = a, b, c
    dates = {order: _iso(*parts, time) for order, parts in orders.items()}
    return {order: date for order, date in dates.items() if date}


def orders(cells: Iterable[str]) -> set[str]:
    """The orders that fit every date among the cells."""
    possible = {DAY_FIRST, MONTH_FIRST, YEAR_FIRST}
    for cell in cells:
        match = _NUMERIC.match(cell.strip())
        if match and len(match[1]) <= 2:
            possible &= readings(cell).keys() or possible
    return possible


def _iso(year: str, month: str, day: str, time: str) -> str | None:
    try:
        date = datetime.strptime(
            f"{year} {month} {day}", "%y %m %d" if len(year) < 4 else "%Y %m %d"
        )
    except ValueError:
        return None
    return _parse(f"{date:%Y-%m-%d}{time}", date)


def _parse(text: str, default: datetime) -> str | None:
    # dateutil reads GMT+1 the POSIX way, as an hour behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)
    try:
        return parser.parse(text, default=default, tzinfos=_zone).isoformat()
    except (ValueError, OverflowError):
        return None


def _zone(name: str | None, offset: int | None) -> tz.tzoffset | None:
    if name and offset is None:
        raise ValueError(f"{name} may mean several time zones")
    return None if offset is None else tz.tzoffset(name, offset)
