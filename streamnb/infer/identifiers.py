"""Fields that name a row, and so teach nothing about the next."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from streamnb.fields import values as read
from streamnb.infer.choice import Choice
from streamnb.infer.fields import Field

ID_WORDS = {"id", "uid", "uuid", "guid", "key", "ref", "reference", "index", "idx"}
POSTAL_WORDS = {"zip", "zipcode", "postal", "postcode", "plz"}
_ENOUGH = 20  # values, for it to mean something that none repeats
_MOST_RECORDS = 10  # of one event on average, with its labels and corrections


def as_identifier(field: Field, rows_read: int, tenants: Mapping[int, str]) -> Choice | None:
    """`tenants` has each row's, if there are any. Each may number its own rows."""
    uses = Counter(zip(map(tenants.get, field.scalars), field.scalars.values(), strict=True))
    if field.name.lower() == "id" and len(field.scalars) <= _MOST_RECORDS * len(uses):
        why = "an id"
    elif not _has_fractions(field) and uses and _is_id(field, rows_read, list(uses.values())):
        why = "an id: its values hardly ever repeat"
    else:
        return None
    return Choice(why, role=None if field.read(read.identifier)[1] else "id")


def _has_fractions(field: Field) -> bool:
    return field.is_numeric and any(number % 1 for number in field.probe.numbers[0].values())


def _is_id(field: Field, rows_read: int, uses: list[int]) -> bool:
    n = len(field.scalars)
    if field.words[-1] in ID_WORDS:  # a late label repeats its event's id once
        return len(uses) >= 0.95 * n or (n >= _ENOUGH and max(uses) <= 2)
    if POSTAL_WORDS.intersection(field.words):
        return False
    return field.distinct >= 0.95 * n and n >= _ENOUGH and _look_like_ids(field, rows_read)


def _look_like_ids(field: Field, rows_read: int) -> bool:
    """Measurements do not repeat either, so numbers must count up or be long and of one width."""
    texts = list(field.scalars.values())
    if not field.is_numeric:
        return True
    digits = [text for text in texts if text.isdecimal() and len(text) < 100]
    if len(digits) < 0.95 * len(texts):
        return False
    numbers, widths = list(map(int, digits)), set(map(len, digits))
    dense = max(numbers) - min(numbers) < 1.5 * rows_read and field.distinct > 0.998 * len(texts)
    rising = all(a < b for a, b in pairwise(numbers))
    padded = any(text.startswith("0") for text in digits)
    return dense or (len(widths) == 1 and (rising or padded or min(widths) >= 9))
