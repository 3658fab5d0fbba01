"""Fields of digits: amounts, to be modelled by their size, or codes, where size means nothing."""

import re

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.fields import values as read
from streamnb.infer import refusals
from streamnb.infer.choice import CATEGORY, NUMBER, Choice, category
from streamnb.infer.examples import Labels
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import ID_WORDS, POSTAL_WORDS

_CODE_WORDS = ID_WORDS | {"code", "type", "status", "category", "sku", "mcc", "phone", "port"}
_VERSION_WORDS = {"version", "ver", "release", "firmware"}
_WITH_UNIT = re.compile(r"-?[$€£¥₹] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥₹%]")
_PADDED = re.compile(r"0\d+")


def as_numbers(field: Field, labels: Labels) -> Choice | None:
    if not field.is_numeric:
        return None
    found, refused = field.numbers
    is_bearable = refusals.is_bearable(field, refused, labels)
    if not is_bearable and field.read_all(read.scalar) is None:  # it has lists or objects too
        return None
    numbers = np.fromiter(found.values(), np.float64)
    counts = np.unique(numbers, return_counts=True)[1]
    repeats = 4 * len(counts) <= len(numbers)
    if sign := _sign_of_codes(field, numbers):
        return category(f"{field.distinct:,} codes, going by {sign}", field.distinct)
    if not is_bearable:
        example = read.shown(field.cells[refused[0]])
        if field.repeats or refusals.is_dirt(len(refused), len(field.cells)):
            return category(f"numbers, but `number` would refuse {example}", field.distinct)
        why = "numbers mixed with other values" + refusals.note(field, refused)
        return Choice(why, NUMBER, used=False)
    if repeats and _has_versions(field):
        why = f"{field.distinct:,} versions, in which x.1 is not x.10"
        return Choice(why, CATEGORY, rivals={"numbers": NUMBER})
    if len(counts) == 1:
        return Choice("always the same value")
    why = f"from {numbers.min():,.10g} to {numbers.max():,.10g}"
    choice = Choice(why + refusals.note(field, refused), NUMBER)
    if _has_a_tail(numbers):
        choice.rivals["a log"] = NUMBER | {"transform": "log"}
    # A mean and a variance say little about a column that is mostly one value, such as 0.
    if 2 * counts.max() > len(numbers) and not refused:
        choice.why = f"{why}, but mostly {np.median(numbers):,.10g}"
        choice.options, choice.rivals = CATEGORY, {"numbers": NUMBER} | choice.rivals
    elif repeats:
        choice.rivals["its values as categories"] = CATEGORY
    return choice


def as_amounts_with_units(field: Field) -> Choice | None:
    marked = [text for text in field.probe.scalars.values() if _WITH_UNIT.fullmatch(text)]
    if 2 * len(marked) > len(field.probe.cells) and field.distinct > 20:
        why = f"amounts such as {read.shown(marked[0])}; without the unit they would be numbers"
        return Choice(why, NUMBER, used=False)
    return None


def _sign_of_codes(field: Field, numbers: Floats) -> str | None:
    if field.words[-1] in _VERSION_WORDS and field.repeats and field.distinct > 1:
        return "the name"
    if (numbers % 1).any() or numbers.min() < 0 or field.distinct == 1:
        return None
    if field.words[-1] in _CODE_WORDS or POSTAL_WORDS.intersection(field.words):
        return "the name"
    texts = field.scalars.values()
    if sum(map(bool, map(_PADDED.fullmatch, texts))) > 0.01 * len(texts):
        return "their leading zeros"
    return None


def _has_versions(field: Field) -> bool:
    """Amounts are written in one way, so 2.1 beside 2.10 are two different things."""
    texts = set(field.scalars.values())
    return any("." in text and text + "0" in texts for text in texts)


def _has_a_tail(numbers: Floats) -> bool:
    """In a normal density, the far distance is under four times the usual one."""
    usual, far = np.quantile(np.abs(numbers - np.median(numbers)), [0.5, 0.99])
    return bool(far > 5 * usual)
