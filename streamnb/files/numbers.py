"""Numbers as a locale writes them: 12,5 and 1.234,5 and 1 234.5 and (17) and $5 and 9 Dr."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

import regex

_SPELLINGS = {  # by decimal mark
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(([, '’])\d{3})(\3\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(([. '’])\d{3})(\3\d{3})*)(,\d+)?"),
}
_SIGNED = re.compile(r"([+-]?)([\d., '’]*\d\.?)([eE][+-]?\d+)?")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|−(.+)")
_SIDE = re.compile(r"^([CD]r)\.? ?|(?<![a-z]) ?\(?([CD]r)\.?\)?$", re.IGNORECASE)
_CODES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KRW MXN MYR "
    "NGN NOK NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES.replace(' ', '|')}|(?:kr|Rs|Fr|руб)\.?|zł|Kč|Ft|円|元"
_UNIT = regex.compile(rf"(?<=^[(+−-]?)({_CURRENCY}) *| *({_CURRENCY}|%)(?=[)-]?$)")
_DIGITS_AS_ONE = str.maketrans("23456789", "1" * 8)


def unit(cell: str) -> str:
    """The currency sign or code, or the percent sign, that stands beside a number."""
    found = _UNIT.search(_without_side(cell))
    return found[1] or found[2] if found else ""


def side(cell: str) -> str:
    """The mark of a credit or a debit beside a number, as `cr` or `dr`."""
    found = _SIDE.search(cell.strip())
    return (found[1] or found[2]).lower() if found else ""


def negative_side(cells: Iterable[str]) -> str:
    """Debits are negative, except on a statement that leaves them bare and marks its credits."""
    sides = {side(cell) for cell in cells if is_number(cell)}
    return "cr" if "" in sides and "dr" not in sides else "dr"


def _without_side(cell: str) -> str:
    return _SIDE.sub("", unicodedata.normalize("NFKC", cell).strip(), count=1)


def readings(cell: str, negative: str = "dr") -> dict[str, str]:
    """The plain spelling of a cell under each decimal mark that makes a number of it.

    `negative` is the side of an account that gets a minus.
    """
    if len(cell) > 100:
        return {}
    text = _without_side(cell)
    is_percentage = "%" in text
    text = _UNIT.sub("", text, count=1)
    if unsigned := _NEGATIVE.fullmatch(text):
        text = "-" + "".join(unsigned.groups(""))
    if not (match := _SIGNED.fullmatch(text)):
        return {}
    sign, digits, exponent = match.groups("")
    if side(cell) == negative:
        sign = "-"
    found = {
        mark: sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(digits)
    }
    if is_percentage:
        return {} if exponent else {m: f"{Decimal(n) / 100:f}" for m, n in found.items()}
    return found


def is_number(cell: str) -> bool:
    return bool(readings(cell))


def decimal_marks(
    batches: Iterable[Mapping[str, Sequence[str]]], keys: Iterable[str]
) -> dict[str, set[str]]:
    """The marks that each column shows beyond doubt, or else those that the others show."""
    marks: dict[str, set[str]] = {key: set() for key in keys}
    marks_of = lru_cache(maxsize=10_000)(lambda shape: readings(shape).keys())
    for columns in batches:
        for key, seen in marks.items():
            # Which digits a number has makes no difference, and there are few shapes.
            shapes = set("\n".join(columns.get(key, ())).translate(_DIGITS_AS_ONE).split("\n"))
            for shape in shapes:
                if ("." in shape or "," in shape) and len(found := marks_of(shape)) == 1:
                    seen.update(found)
    shared = set().union(*marks.values())
    return {key: seen or shared for key, seen in marks.items()}
