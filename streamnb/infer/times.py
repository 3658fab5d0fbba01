"""Fields that say when: the time of the event, or a feature by their hour and weekday."""

import re
from functools import lru_cache
from itertools import pairwise

from streamnb.fields import values as read
from streamnb.files import dates
from streamnb.infer.choice import TIME, Choice
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import ID_WORDS

_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")
_EARLIEST, _LATEST = 6e8, 4e9  # 1989 and 2096
_LAST_DAY = 2.5e11  # about the year 9999, past which a time has no weekday
_SHORTEST_SPAN = 2 * 86400  # in less, no hour comes round again

_readings = lru_cache(maxsize=1 << 15)(dates.readings)  # a date in a locale's spelling is slow


def as_time(field: Field, is_table: bool) -> Choice | None:
    if field.is_numeric:
        return _as_numeric_time(field)
    texts = list(field.probe.scalars.values())
    cells = [str(cell) for cell in field.probe.cells.values()]
    dated = sum(bool(re.search(r"\d\d", cell) and _readings(cell)) for cell in cells)
    if max(dated, len(field.probe.read(read.time)[0])) > 0.8 * len(cells):
        if (is_table or field.read_all(read.time)) and (times := seconds_of(field)):
            return _readable("a time", times)
        return Choice("a time; to be of use, every value must be clear, as in ISO 8601")
    if texts and all(map(_CLOCK.fullmatch, texts)) and field.distinct > 48:
        return Choice("a time of day; its hour alone would make a category")
    return None


def seconds_of(field: Field) -> dict[int, float]:
    """By row, as a table's reader would have them. Empty if any value is in doubt."""
    times, refused = field.read(read.time)
    cells = {row: str(field.cells[row]) for row in refused}
    orders = {dates.DAY_FIRST, dates.MONTH_FIRST, dates.YEAR_FIRST}
    orders.intersection_update(*filter(None, map(_readings, cells.values())))
    for row, cell in cells.items():
        found = _readings(cell)
        meant = set(found.values())
        if len(meant) > 1:
            meant = {found[order] for order in orders}
        if len(meant) != 1:
            return {}
        times[row] = read.time(meant.pop())
    return times


def _as_numeric_time(field: Field) -> Choice | None:
    texts = field.probe.scalars.values()
    if all(map(_COMPACT_DATE.fullmatch, texts)):
        return Choice("a date")
    probes = [time for time in field.probe.read(read.time)[0].values() if _is_recent(time)]
    if len(probes) <= 0.9 * len(texts) or field.words[-1] in ID_WORDS:
        return None
    times, refused = field.read(read.time)
    recent = list(filter(_is_recent, times.values()))
    rising = len(recent) >= 10 and all(a <= b for a, b in pairwise(recent))
    if rising or _TIME_WORDS.intersection(field.words):
        why = "a time since 1970"
        return Choice(why) if refused else _readable(why, times)
    return None


def _is_recent(time: float) -> bool:
    return _EARLIEST < time < _LATEST


def _readable(why: str, times: dict[int, float]) -> Choice:
    """It becomes a feature only by winning a trial."""
    first, last = min(times.values()), max(times.values())
    if last - first < _SHORTEST_SPAN or first < -_LATEST or last > _LAST_DAY:
        return Choice(why, role="time")
    return Choice(why, TIME, used=False, rivals={"its hour and weekday": TIME}, role="time")
