"""What the cells of a column stand for: a value, a list, or nothing."""

import ast
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from streamnb.config import Config, ModelSection
from streamnb.errors import BadEvent, Fatal
from streamnb.fields.values import shown
from streamnb.files.labels import SEPARATOR, LabelWatch
from streamnb.files.locales import Locale
from streamnb.files.names import fields_by_kind
from streamnb.files.rows import NULLS

log = logging.getLogger(__name__)

_NULLS_IN_TEXT = frozenset(["\\N"])
_LIST_OF_TEXTS = re.compile(r"""\[\s*(["'].*["'],?\s*)?\]""", re.DOTALL)
_LONGEST_LIST = 100_000


class CellReader:
    """With `floats`, the plain cells of a column that serves only as numbers become floats."""

    def __init__(self, config: Config | None, locale: Locale, floats: bool) -> None:
        self._locale = locale
        self._configured = config is not None
        targets = config.by_target() if config else {}
        self._labels = {target: _LabelCells(own.model) for target, own in targets.items()}
        kinds = fields_by_kind(config)
        self._counts = kinds["counts"] - kinds["text"]
        self._nulls = {key: NULLS for keys in kinds.values() for key in keys}
        self._nulls |= dict.fromkeys(kinds["text"], _NULLS_IN_TEXT)
        self._nulls |= {target: NULLS - cells.classes for target, cells in self._labels.items()}
        self._unchecked_ids = _compared_ids(config) if config else set()
        others = [keys for kind, keys in kinds.items() if kind != "number"]
        copied = config.output.include if config else ()
        self._floats = kinds["number"].difference(*others, copied) if floats else set()

    def read(
        self, key: str, cells: Sequence[str], lines: list[int], faults: dict[int, BadEvent]
    ) -> Sequence[Any]:
        """The column's values. The lines whose cells are bad are added to `faults`."""
        if self._configured and key not in self._nulls:
            return cells
        if key in self._floats and self._locale.has_decimal_points(key):
            with suppress(msgspec.ValidationError):
                return _floats(cells)
        if not (nulls := self._nulls.get(key, NULLS)).isdisjoint(cells):
            cells = ["" if cell in nulls else cell for cell in cells]
        if key in self._unchecked_ids and (first := next(filter(None, cells), None)):
            self._unchecked_ids.remove(key)
            _warn_if_float(key, first)
        values: Sequence[Any] = cells
        if rule := self._locale.rule(key):
            values = _apply(rule, cells, lines, faults)
        if key in self._labels:
            values = _apply(self._labels[key].read, values, lines, faults)
        elif key in self._counts:
            values = list(map(_tokens, values))
        elif not self._configured and "[" in "".join(cells):
            values = list(map(_unlisted, values))
        return values

    def gather(self, columns: list[Sequence[str]]) -> list[list[str]]:
        """Columns of one name as a list in each row, as Jira writes labels and components."""
        rows = zip(*columns, strict=True)
        return [[cell for cell in row if cell.strip() and cell not in NULLS] for row in rows]


class _LabelCells:
    def __init__(self, model: ModelSection) -> None:
        self.classes = {*(model.classes or ()), *model.aliases}
        """A class that the config names is one, however it is spelled."""
        self._watch = LabelWatch(self.classes)

    def read(self, cell: str) -> Any:
        """A list comes out as one, so that it is refused as it is in JSON."""
        label = cell if cell in self.classes else _unlisted(cell)
        if isinstance(label, str):
            self._watch.see(label.strip())
        return label


def _compared_ids(config: Config) -> set[str]:
    """The fields by which a row may have to meet a record from elsewhere."""
    names = config.events
    return set(filter(None, [names.tenant, names.id if config.labels.window else None]))


def _warn_if_float(key: str, cell: str) -> None:
    """pandas saves all the whole numbers of a column so, if one of its cells is empty."""
    if whole := re.fullmatch(r"(\d+)\.0", cell):
        log.warning(
            f"The column {shown(key)} has {shown(cell)}, which is not the same as "
            f"{shown(whole[1])}. If your events have whole numbers there, save it without decimals."
        )


def _apply(
    rule: Callable[[str], Any], cells: Sequence[str], lines: list[int], faults: dict[int, BadEvent]
) -> Sequence[Any]:
    """The rule runs once for each distinct cell."""
    changed: dict[str, Any] = {}
    bad: dict[str, BadEvent] = {}
    for cell in filter(None, dict.fromkeys(cells)):
        try:
            if (value := rule(cell)) is not cell:
                changed[cell] = value
        except BadEvent as fault:
            bad[cell] = fault
        except Fatal as error:
            raise Fatal(f"line {lines[cells.index(cell)]}: {error}") from None
    if bad:
        for line, cell in zip(lines, cells, strict=True):
            if cell in bad:
                faults.setdefault(line, bad[cell])
    return list(map(changed.get, cells, cells)) if changed else cells


def _floats(cells: Sequence[str]) -> list[float | None]:
    """Raises unless each cell is empty or a number as JSON spells it."""
    spelled = cells if all(cells) else [cell or None for cell in cells]
    return msgspec.convert(spelled, list[float | None], strict=False)


def _unlisted(cell: str) -> Any:
    """A list of texts as JSON or Python writes it, or else the cell."""
    if len(cell) <= _LONGEST_LIST and _LIST_OF_TEXTS.fullmatch(text := cell.strip()):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text, type=list[str])
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return msgspec.convert(ast.literal_eval(text), list[str])
    return cell


def _tokens(cell: str) -> Any:
    """A list that is spread over columns has just one where no row has a second item."""
    if cell.lstrip()[:1] in ("", "[", "{") or SEPARATOR.search(cell):
        return _unlisted(cell)
    return [cell]
