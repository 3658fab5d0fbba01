"""Rewrites the cells whose spelling depends on the locale, going by what the table shows."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files import dates, numbers
from streamnb.files.names import fields_by_kind
from streamnb.files.rows import NULLS

log = logging.getLogger(__name__)

Columns = dict[str, Sequence[str]]

# Spellings that need no second look. 1.234 does, since its point could set off thousands.
_PLAIN_NUMBER = re.compile(r"-?(\d*|0\.\d+|\d+\.(\d\d?|\d{4,}))", re.ASCII)
_CODE = re.compile(r"\+?[\d ]+|[\d.]+")  # as a phone number or a version is written
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?|\d*(\.\d+)?")
_BEFORE_THOUSANDS = {"$", "US$", "£", "¥", "₹", "₩"}  # $1,234 is no fraction
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)")
_SERIAL_DAY = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # 1954 to 2064


class Locale:
    """`sample` holds the first rows. `everything` is read only if they leave a cell in doubt."""

    def __init__(
        self,
        config: Config | None,
        delimiter: str,
        sample: Columns,
        everything: Callable[[], Iterable[Columns]],
    ) -> None:
        self._semicolons = delimiter == ";"
        self._strict = config is not None
        kinds = fields_by_kind(config)
        numeric = kinds["number"] if config else _number_columns(sample)
        times = kinds["time"]
        marked = [*numeric, *times]
        self._first_marks = cache(lambda: numbers.decimal_marks([sample], marked))
        self._all_marks = cache(lambda: numbers.decimal_marks(everything(), marked))
        self._first_orders = cache(lambda key: dates.orders(_column([sample], key)))
        self._all_orders = cache(lambda key: dates.orders(_column(everything(), key)))
        self._negative_side = cache(lambda key: numbers.negative_side(_column([sample], key)))
        self._units: dict[str, set[str]] = {key: set() for key in marked}
        self._rules: dict[str, Callable[[str], str]] = dict.fromkeys(kinds["code"], self._code)
        self._rules |= {key: partial(self._number, key) for key in numeric}
        for key in times:
            cells = list(_column([sample], key))
            _refuse_serial_days(key, cells)
            self._rules[key] = partial(self._time, key, all(map(_COMPACT_DATE.fullmatch, cells)))

    def rule(self, key: str) -> Callable[[str], str] | None:
        """What respells a cell. It raises `BadEvent` for a number in doubt, `Fatal` for a date."""
        return self._rules.get(key)

    def has_decimal_points(self, key: str) -> bool:
        """Whether 1.234 is a fraction in this column of numbers, so that none needs respelling."""
        marks = self._first_marks()[key]
        return marks == {"."} if self._semicolons else marks != {","}

    def _code(self, cell: str) -> str:
        decimals = r"\d\d?" if self._semicolons else "00?"
        if "," in cell and re.fullmatch(rf"-?\d+,{decimals}", cell.strip()):
            return cell.replace(",", ".")
        return cell

    def _number(self, key: str, cell: str) -> str:
        if _PLAIN_NUMBER.fullmatch(cell):
            return cell
        side = numbers.side(cell)
        found = numbers.readings(cell, self._negative_side(key) if side else "dr")
        unit = numbers.unit(cell) if found else ""
        if unit:
            self._note_unit(key, unit)
        if len(set(found.values())) < 2:
            may_be_code = not self._strict and _CODE.fullmatch(cell.strip())
            if may_be_code and self._first_marks()[key] != {","}:
                return cell
            return next(iter(found.values()), cell)
        if "." in cell and self.has_decimal_points(key):
            return found["."]
        marks = self._first_marks()[key] or self._all_marks()[key]
        if len(marks) == 1:
            return found[min(marks)]
        if not marks and unit in _BEFORE_THOUSANDS and "," in cell and not self._semicolons:
            return found["."]
        if not self._strict:
            return cell
        whole, fraction = sorted(found.values(), key=len)
        raise BadEvent(
            Reason.INVALID_ROW,
            f"{key}: {cell!r} could be {whole} or {fraction}, and the file does not show which; "
            f"write it as {whole} or {fraction}0",
        )

    def _note_unit(self, key: str, unit: str) -> None:
        units = self._units[key]
        if unit not in units:
            units.add(unit)
            if len(units) == 2:
                both = " and ".join(sorted(units))
                log.warning(f"{key} has amounts in {both}. They are read as numbers, unconverted.")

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


def _column(batches: Iterable[Columns], key: str) -> Iterator[str]:
    return (
        cell for columns in batches for cell in columns.get(key, ()) if cell and cell not in NULLS
    )


def _number_columns(sample: Columns) -> list[str]:
    """The columns in which most of the first filled cells are numbers."""
    columns = {key: list(islice(_column([sample], key), 100)) for key in sample}
    return [
        k for k, cells in columns.items() if 2 * sum(map(numbers.is_number, cells)) >= len(cells)
    ]


def _refuse_serial_days(key: str, cells: list[str]) -> None:
    if cells and all(map(_SERIAL_DAY.fullmatch, cells)):
        raise Fatal(
            f"{key}: {cells[0]!r} could be a spreadsheet's count of days, or seconds since 1970. "
            "Save the dates as YYYY-MM-DD."
        )
