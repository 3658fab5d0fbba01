"""Rewrites the cells whose spelling depends on the locale, going by what the table shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files import dates, numbers

Cells = dict[str, str]

_PLAIN_NUMBER = re.compile(r"-?(\d*|0\.\d+|\d+\.(\d\d?|\d{4,}))", re.ASCII)
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?|[\d]*(\.\d+)?")
_SERIAL_DAY = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # 1954 to 2064


class Locale:
    """`sample` holds the first rows. `everything` reads the rest, if those leave a cell in doubt."""

    def __init__(
        self,
        config: Config | None,
        delimiter: str,
        sample: list[Cells],
        everything: Callable[[], Iterable[Cells]],
    ) -> None:
        self._semicolons = delimiter == ";"
        self._strict = config is not None
        self._sources = (lambda: sample), everything
        self._marks = cache(self._find_marks)
        self._orders = cache(self._find_orders)
        self._numeric = _number_fields(config) if config else _number_columns(sample)
        self._rules: dict[str, Callable[[str], str]] = {}
        if config:
            codes = [n for n, f in config.features.items() if f.type in ("category", "binary")]
            self._rules |= dict.fromkeys([*codes, config.events.label], self._code)
        self._rules |= {key: partial(self._number, key) for key in self._numeric}
        if config and (key := config.events.time):
            _refuse_serial_days(key, list(_column(sample, key)))
            self._rules[key] = partial(self._time, key)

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
            wanted = self._strict or "," in cell or self._marks(key, 0) == {","}
            return next(iter(found.values()), cell) if wanted else cell
        marks = self._marks(key, 0)
        if not marks and "." in cell and not self._semicolons:
            return cell
        marks = marks or self._marks(key, 1)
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

    def _find_marks(self, key: str, source: int) -> set[str]:
        """The column's own decimal marks, or else those of the other columns."""
        rows = self._sources[source]
        if own := numbers.decimal_marks(_column(rows(), key)):
            return own
        return self._marks("", source) if key else self._shared_marks(rows())

    def _shared_marks(self, rows: Iterable[Cells]) -> set[str]:
        return numbers.decimal_marks(row.get(key, "") for row in rows for key in self._numeric)

    def _time(self, key: str, cell: str) -> str:
        if _PLAIN_TIME.fullmatch(cell):
            return cell
        if numbers.is_number(cell):
            return self._number(key, cell)
        found = dates.readings(cell)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), cell)
        for source in (0, 1):
            if len(meant := {found[o] for o in self._orders(key, source) if o in found}) == 1:
                return meant.pop()
        first, second, *_ = sorted({date[:10] for date in found.values()})
        raise Fatal(
            f"{key}: {cell!r} could be {first} or {second}, and the file does not show which. "
            "Save the dates as YYYY-MM-DD."
        )

    def _find_orders(self, key: str, source: int) -> set[str]:
        return dates.orders(_column(self._sources[source](), key))


def _column(rows: Iterable[Cells], key: str) -> Iterator[str]:
    return (cell for row in rows if (cell := row.get(key)))


def _number_fields(config: Config) -> list[str]:
    names = [name for name, feature in config.features.items() if feature.type == "number"]
    return [*names, config.events.weight] if config.events.weight else names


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
