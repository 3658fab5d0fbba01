"""The merged cells of an OpenDocument spreadsheet, which calamine does not report."""

from collections import defaultdict
from typing import IO
from xml.parsers import expat
from zipfile import ZipFile

from python_calamine import CalamineError

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first cell, and of its last."""


def merged_cells(file: IO[bytes]) -> dict[str, list[Range]]:
    """By the name of their sheet. Only those that span several rows."""
    walk, parser = _Walk(), expat.ParserCreate()
    parser.StartElementHandler = walk.enter
    with ZipFile(file) as archive, archive.open("content.xml") as content:
        try:
            parser.ParseFile(content)
        except (expat.ExpatError, ValueError) as error:
            raise CalamineError(str(error)) from None
    return walk.merged


class _Walk:
    """Keeps count of rows and columns, as one element may stand for many equal ones."""

    def __init__(self) -> None:
        self.merged = defaultdict[str, list[Range]](list)
        self._sheet, self._row, self._next_row, self._column = "", 0, 0, 0

    def enter(self, element: str, attributes: dict[str, str]) -> None:
        if element == "table:table":
            self._sheet, self._next_row = attributes.get("table:name", ""), 0
        elif element == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif element in ("table:table-cell", "table:covered-table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                last = self._row + rows - 1, self._column
                self.merged[self._sheet].append(((self._row, self._column), last))
            self._column += int(attributes.get("table:number-columns-repeated", 1))
