"""Numbers as a locale writes them: 12,5 and 1.234,5 and 1 234.5 and (17)."""

import re
import unicodedata
from collections.abc import Iterable

_SPELLINGS = {  # by decimal mark
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(([, '’])\d{3})(\3\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(([. '’])\d{3})(\3\d{3})*)(,\d+)?"),
}
_SIGNED = re.compile(r"([+-]?)([\d., '’]*\d\.?)([eE][+-]?\d+)?")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|−(.+)")


def readings(cell: str) -> dict[str, str]:
    """The plain spelling of a cell under each decimal mark that makes a number of it."""
    if len(cell) > 100:
        return {}
    text = unicodedata.normalize("NFKC", cell).strip()
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + "".join(negative.groups(""))
    if not (match := _SIGNED.fullmatch(text)):
        return {}
    sign, digits, exponent = match.groups("")
    return {
        mark: sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(digits)
    }


def is_number(cell: str) -> bool:
    return bool(readings(cell))


def decimal_marks(rows: Iterable[dict[str, str]], keys: Iterable[str]) -> dict[str, set[str]]:
    """The marks that each column shows beyond doubt, or else those that the others show."""
    marks: dict[str, set[str]] = {key: set() for key in keys}
    for row in rows:
        for key, seen in marks.items():
            cell = row.get(key, "")
            if "." in cell or "," in cell:
                found = readings(cell)
                seen.update(found if len(found) == 1 else ())
    shared = set().union(*marks.values())
    return {key: seen or shared for key, seen in marks.items()}
