"""Rewrites the cells whose spelling depends on the locale, going by what the table shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files import dates, numbers

Cells = dict[str, str]

# Spellings that need no second look. 1.234 does, since its point could set off thousands.
_PLAIN_NUMBER = re.compile(r"-?(\d*|0\.\d+|\d+\.(\d\d?|\d{4,}))", re.ASCII)
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?|\d*(\.\d+)?")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)")
_SERIAL_DAY = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # 1954 to 2064


class Locale:
    """`sample` holds the first rows. `everything` is read only if they leave a cell in doubt."""

    def __init__(
        self,
        config: Config | None,
        delimiter: str,
        sample: list[Cells],
        everything: Callable[[], Iterable[Cells]],
    ) -> None:
        self._semicolons = delimiter == ";"
        self._strict = config is not None
        numeric = (
            _fields(config, "number", config.events.weight) if config else _number_columns(sample)
        )
        times = _fields(config, "time", config.events.time) if config else []
        marked = [*numeric, *times]
        self._first_marks = cache(lambda: numbers.decimal_marks(sample, marked))
        self._all_marks = cache(lambda: numbers.decimal_marks(everything(), marked))
        self._first_orders = cache(lambda key: dates.orders(_column(sample, key)))
        self._all_orders = cache(lambda key: dates.orders(_column(everything(), key)))
        self._rules: dict[str, Callable[[str], str]] = {}
        if config:
            self._rules |= dict.fromkeys(_fields(config, "code", config.events.label), self._code)
        self._rules |= {key: partial(self._number, key) for key in numeric}
        for key in times:
            cells = list(_column(sample, key))
            _refuse_serial_days(key, cells)
            self._rules[key] = partial(self._time, key, all(map(_COMPACT_DATE.fullmatch, cells)))

    def normalise(self, cells: Cells) -> Cells:
        """Raises `BadEvent` for a number in doubt, and `Fatal` for a date."""
        for key, rule in self._rules.items():
            if cell := cells.get(key):
                cells[key] = rule(cell)
        return cells

    def _code(self, cell: str) -> str:
        decimals = r"\d\d?" if self._semicolons else "00?"
        if "," in cell and re.fullmatch(rf"-?\d+,{decimals}", cell.strip()):
            return cell.replace(",", ".")
        return cell

    def _number(self, key: str, cell: str) -> str:
        if _PLAIN_NUMBER.fullmatch(cell):
            return cell
        found = numbers.readings(cell)
        if len(set(found.values())) < 2:
            wanted = self._strict or "," in cell or self._first_marks()[key] == {","}
            return next(iter(found.values()), cell) if wanted else cell
        marks = self._first_marks()[key]
        if not marks and "." in cell and not self._semicolons:
            return cell
        marks = marks or self._all_marks()[key]
        if len(marks) == 1:
            return found[min(marks)]
        if not self._strict or ("." in cell and not self._semicolons):
            return cell
        whole, fraction = sorted(found.values(), key=len)
        raise BadEvent(
            Reason.INVALID_ROW,
            f"{key}: {cell!r} could be {whole} or {fraction}, and the file does not show which; "
            f"write it as {whole} or {fraction}0",
        )

    def _time(self, key: str, compact: bool, cell: str) -> str:
        if compact and (date := _COMPACT_DATE.fullmatch(cell)):
            return "-".join(date.groups())
        if _PLAIN_TIME.fullmatch(cell):
            return cell
        if numbers.is_number(cell):
            return self._number(key, cell)
        found = dates.readings(cell)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), cell)
        for orders in (self._first_orders, self._all_orders):
            if len(meant := {found[order] for order in orders(key) & found.keys()}) == 1:
                return meant.pop()
        first, second, *_ = sorted({date[:10] for date in found.values()})
        raise Fatal(
            f"{key}: {cell!r} could be {first} or {second}, and the file does not show which. "
            "Save the dates as YYYY-MM-DD."
        )


def _column(rows: Iterable[Cells], key: str) -> Iterator[str]:
    return (cell for row in rows if (cell := row.get(key)))


def _fields(config: Config, cell: str, also: str | None) -> list[str]:
    """Those of the features whose cells are of this kind, and one more."""
    features = [(name, each) for name, each in config.features.items() if cell == each.CELL]
    fields = [field for name, feature in features for field in feature.sources(name)]
    return [*fields, also] if also else fields


def _number_columns(sample: list[Cells]) -> list[str]:
    """The columns in which most of the first filled cells are numbers."""
    columns = {key: list(_column(sample, key))[:100] for key in (sample[0] if sample else ())}
    return [
        k for k, cells in columns.items() if 2 * sum(map(numbers.is_number, cells)) >= len(cells)
    ]


def _refuse_serial_days(key: str, cells: list[str]) -> None:
    if cells and all(map(_SERIAL_DAY.fullmatch, cells)):
        raise Fatal(
            f"{key}: {cells[0]!r} could be a spreadsheet's count of days, or seconds since 1970. "
            "Save the dates as YYYY-MM-DD."
        )
