"""The type of a field, going by its values and its name."""

import re
from statistics import fmean
from typing import Any

from streamnb.events import values as read
from streamnb.infer.choice import Choice, category, dirt, fits
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import as_identifier
from streamnb.infer.numbers import as_amounts_with_units, as_numbers
from streamnb.infer.times import as_time

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LINK = re.compile(r"\w+://|www\.|/\w")
_PHRASE = 4  # words


def choose(field: Field, rows_read: int, is_table: bool) -> Choice:
    if not field.cells:
        return Choice("always empty")
    if len(field.cells) > 1 and len(set(map(repr, field.cells.values()))) == 1:
        return Choice("always the same value")
    return (
        _as_collection(field)
        or _as_flag(field)
        or _as_bit_string(field)
        or as_time(field, is_table)
        or as_amounts_with_units(field)
        or _as_text(field)
        or as_identifier(field, rows_read)
        or as_numbers(field)
        or _as_category(field)
    )


def _as_flag(field: Field) -> Choice | None:
    flags, refused = field.read(read.flag)
    if not flags and not refused:
        return Choice("always empty, or marked as missing")
    if len(set(flags.values())) == 2 and fits(len(flags), len(refused)):
        return Choice("yes or no" + dirt(refused), {"type": "binary"})
    return None


def _as_bit_string(field: Field) -> Choice | None:
    """10, 100 and 1000 are numbers, unless a leading zero or their variety says otherwise."""
    vectors, refused = field.read(read.bit_counts)
    if not fits(len(vectors), len(refused)):
        return None
    long = {field.scalars.get(row, "") for row in vectors} - {"0", "1", ""}
    if len(long) < 8 and not any(text.startswith("0") for text in long):
        return None
    return Choice("strings of 0 and 1" + dirt(refused), {"type": "bits"})


def _as_collection(field: Field) -> Choice | None:
    unpacked = field.read(read.unpacked)[0].values()
    collections = [value for value in unpacked if isinstance(value, list | dict)]
    if 2 * len(collections) <= len(field.cells):
        return None
    items = read.flattened([list(value) for value in collections])
    if not items:
        return Choice("always empty")
    return _as_vector(field, collections) or _as_tokens(field, collections, items)


def _as_vector(field: Field, collections: list[Any]) -> Choice | None:
    lengths = {len(value) for value in collections if value}
    flags, refused = field.read(lambda value: read.binary_cells(value, max(lengths)))
    if not fits(len(flags), len(refused)):
        return None
    bits, not_bits = field.read(read.bit_counts)
    if len(lengths) > 1 and fits(len(bits), len(not_bits)):
        return Choice("lists of 0 and 1, of any length" + dirt(not_bits), {"type": "bits"})
    room = {"max_values": max(lengths)} if max(lengths) > 10_000 else {}
    return Choice("a flag for each position" + dirt(refused), {"type": "binary"} | room)


def _as_tokens(field: Field, collections: list[Any], items: list[Any]) -> Choice:
    texts, refused = field.read(read.text)
    if fits(len(texts), len(refused)) and fmean(_words(str(item)) for item in items) >= 2.5:
        return Choice("lists of free text" + dirt(refused), {"type": "text"})
    tokens, refused = field.read(read.token_counts)
    if not fits(len(tokens), len(refused)):
        return Choice("holds neither lists of tokens nor counts of them")
    if 2 * sum(isinstance(item, float) and not item.is_integer() for item in items) > len(items):
        return Choice("lists of measurements; add a sum or mean of them to the event instead")
    if len(items) >= 50 and len(set(map(repr, items))) > 0.95 * len(items):
        return Choice("lists of values that hardly ever repeat, as ids do")
    what = "counts of tokens" if isinstance(collections[0], dict) else "lists of tokens"
    return Choice(what + dirt(refused), {"type": "counts"})


def _as_text(field: Field) -> Choice | None:
    texts, refused = field.read(read.text)
    if not fits(len(texts), len(refused)):
        return None
    words, varied = fmean(map(_words, texts.values())), field.distinct > 0.3 * len(texts)
    links = 2 * sum(bool(_LINK.match(text)) for text in texts.values()) > len(texts)
    if words < _PHRASE and not (varied and (words >= 1.5 or links)):
        return None
    rivals = {"word pairs too": {"type": "text", "ngrams": 2}}
    if not varied:
        rivals["whole values"] = category(field.distinct)
    what = "links" if links else f"free text of about {words:.0f} words"
    return Choice(what + dirt(refused), {"type": "text"}, rivals=rivals)


def _as_category(field: Field) -> Choice:
    scalars, refused = field.read(read.scalar)
    if not fits(len(scalars), len(refused)):
        return Choice("mixes single values with lists or objects")
    if field.distinct == 1:
        return Choice("always the same value")
    return Choice(f"{field.distinct:,} values" + dirt(refused), category(field.distinct))


def _words(text: str) -> float:
    """In a script without spaces, a word has about two characters."""
    return max(len(text.split()), 0 if text.isascii() else len(_UNSPACED.findall(text)) / 2)
