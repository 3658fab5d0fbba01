"""Fields that name a row, and so teach nothing about the next."""

from itertools import pairwise

from streamnb.events import values as read
from streamnb.infer.choice import Choice
from streamnb.infer.fields import Field

ID_WORDS = {"id", "uid", "uuid", "guid", "key", "ref", "reference", "index", "idx"}
_ENOUGH = 20  # values, for it to mean something that none repeats


def as_identifier(field: Field, rows_read: int) -> Choice | None:
    texts = list(field.scalars.values())
    is_named = field.words[-1] in ID_WORDS
    unique = field.distinct >= 0.95 * len(texts) > 0
    if field.name.lower() == "id" or (
        unique and (is_named or (len(texts) >= _ENOUGH and _look_like_ids(field, rows_read)))
    ):
        usable = not field.read(read.identifier)[1]
        why = "an id" + (": its values hardly ever repeat" if unique else "")
        return Choice(why, role="id" if usable else None)
    return None


def _look_like_ids(field: Field, rows_read: int) -> bool:
    """Measurements do not repeat either, so numbers must count up or be long and of one width."""
    texts = list(field.scalars.values())
    if 2 * len(field.read(read.number)[1]) > len(texts):
        return True
    digits = [text for text in texts if text.isdecimal() and len(text) < 100]
    if len(digits) < 0.95 * len(texts):
        return False
    numbers, widths = list(map(int, digits)), set(map(len, digits))
    dense = max(numbers) - min(numbers) < 1.5 * rows_read
    rising = all(a < b for a, b in pairwise(numbers))
    padded = any(text.startswith("0") for text in digits)
    return dense or (len(widths) == 1 and (rising or padded or min(widths) >= 9))
