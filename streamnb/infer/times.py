"""Fields that say when. As a feature, a time would only ever show values not seen before."""

import re
from itertools import pairwise

from streamnb.events import values as read
from streamnb.files import dates
from streamnb.infer.choice import Choice
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import ID_WORDS

_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")
_EARLIEST, _LATEST = 6e8, 4e9  # 1989 and 2096
_PROBES = 200  # reading a date in a locale's spelling is slow


def as_time(field: Field, is_table: bool) -> Choice | None:
    texts = list(field.scalars.values())
    if not texts:
        return None
    if 2 * len(field.read(read.number)[0]) > len(texts):
        return _as_numeric_time(field, texts)
    times, refused = field.read(read.time)
    if times and not refused:
        return Choice("a time", role="time")
    cells = [str(cell) for cell in field.cells.values()]
    probes = cells[:: len(cells) // _PROBES + 1]
    readings = [dates.readings(cell) if re.search(r"\d\d", cell) else {} for cell in probes]
    if sum(map(bool, readings)) > 0.8 * len(probes) or len(times) > 0.8 * len(texts):
        if is_table and not times and _are_clear(cells):
            return Choice("a time", role="time")
        return Choice("a time; to serve as events.time, every value must be clear, as in ISO 8601")
    if field.distinct > 48 and all(map(_CLOCK.fullmatch, texts)):
        return Choice("a time of day; its hour alone would make a category")
    return None


def _as_numeric_time(field: Field, texts: list[str]) -> Choice | None:
    if all(map(_COMPACT_DATE.fullmatch, texts)):
        return Choice("a date")
    found, refused = field.read(read.time)
    times = [time for time in found.values() if _EARLIEST < time < _LATEST]
    if len(times) <= 0.9 * len(texts) or field.words[-1] in ID_WORDS:
        return None
    rising = len(times) >= 10 and all(a <= b for a, b in pairwise(times))
    if rising or _TIME_WORDS.intersection(field.words):
        return Choice("a time since 1970", role=None if refused else "time")
    return None


def _are_clear(cells: list[str]) -> bool:
    """Whether a table's reader can tell the day from the month in every one of these dates."""
    distinct = list(dict.fromkeys(cells))
    probes = distinct[:: len(distinct) // (10 * _PROBES) + 1]
    orders = dates.orders(probes)
    for cell in probes:
        found = dates.readings(cell)
        if len(set(found.values())) != 1 and len({found[o] for o in orders & found.keys()}) != 1:
            return False
    return all(re.search(r"\d", cell) for cell in distinct)
