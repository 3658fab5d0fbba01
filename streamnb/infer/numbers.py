"""Fields of digits: amounts, to be modelled by their size, or codes, where size means nothing."""

import re

import numpy as np

from streamnb.events import values as read
from streamnb.infer.choice import Choice, Options, category, dirt, fits
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import ID_WORDS, POSTAL_WORDS
from streamnb.model.arrays import Floats

_CODE_WORDS = ID_WORDS | {"code", "type", "status", "category", "sku", "mcc", "phone", "port"}
_WITH_UNIT = re.compile(r"-?[$€£¥₹] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥₹%]")
_PLAIN: Options = {"type": "number"}
_LOG: Options = {"type": "number", "transform": "log"}


def as_numbers(field: Field) -> Choice | None:
    found, refused = field.read(read.number)
    if len(found) <= len(refused):
        return None
    numbers = np.array(list(found.values()))
    distinct = len(np.unique(numbers))
    if sign := _sign_of_codes(field, numbers):
        return Choice(f"{field.distinct:,} codes, going by {sign}", category(field.distinct))
    if not fits(len(found), len(refused)):
        if 4 * field.distinct <= len(found):
            return None
        return Choice("numbers mixed with other values" + dirt(refused), _PLAIN, used=False)
    if distinct == 1:
        return Choice("always the same value")
    choice = Choice(f"from {numbers.min():,.10g} to {numbers.max():,.10g}", _PLAIN)
    skew, logged = _skew(numbers), _skew(np.copysign(np.log1p(np.abs(numbers)), numbers))
    if skew > 2 and logged < 0.95 * skew:
        choice = Choice(f"{choice.why}, with a heavy tail", _LOG, rivals={"no log": _PLAIN})
    elif skew > 1 and logged < 0.75 * skew:
        choice.rivals["a log"] = _LOG
    if distinct <= min(200, len(numbers) / 20):
        choice.rivals[f"its {distinct} values as categories"] = category(distinct)
    choice.why += dirt(refused)
    return choice


def as_amounts_with_units(field: Field) -> Choice | None:
    marked = [text for text in field.scalars.values() if _WITH_UNIT.fullmatch(text)]
    if 2 * len(marked) > len(field.cells) and field.distinct > 20:
        why = f"amounts such as {read.shown(marked[0])}; without the unit they would be numbers"
        return Choice(why, _PLAIN, used=False)
    return None


def _sign_of_codes(field: Field, numbers: Floats) -> str | None:
    if (numbers % 1).any() or numbers.min() < 0 or field.distinct == 1:
        return None
    texts = field.scalars.values()
    if field.words[-1] in _CODE_WORDS or POSTAL_WORDS.intersection(field.words):
        return "the name"
    if sum(bool(re.fullmatch(r"0\d+", text)) for text in texts) > 0.01 * len(texts):
        return "their leading zeros"
    values = np.unique(numbers)
    one_width = len({len(f"{value:.0f}") for value in values}) == 1 and values[0] >= 100
    scattered = values[-1] - values[0] > 10 * len(values) and (values % 5).any()
    if one_width and scattered and 5 * len(values) <= len(numbers):
        return "their equal length and their repeats"
    return None


def _skew(numbers: Floats) -> float:
    """That of the distances from the median, so that a tail on either side, or both, counts."""
    centred = numbers - np.median(numbers)
    distances = np.abs(centred) / (np.abs(centred).max() or 1)
    spread = distances.std()
    return float((((distances - distances.mean()) / spread) ** 3).mean()) if spread > 1e-9 else 0.0
