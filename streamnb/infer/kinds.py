"""The type of a field, going by its values and its name."""

import re
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from streamnb.fields import values as read
from streamnb.infer import refusals
from streamnb.infer.choice import CATEGORY, TEXT, Choice, Options, category
from streamnb.infer.embeddings import as_embedding
from streamnb.infer.examples import Labels
from streamnb.infer.fields import Field
from streamnb.infer.identifiers import as_identifier
from streamnb.infer.numbers import as_amounts_with_units, as_numbers
from streamnb.infer.sample import Sample
from streamnb.infer.times import as_time
from streamnb.text.markup import is_html

EMPTY = "always empty"

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LINK = re.compile(r"\w+://|www\.|/\w")
_PHRASE = 4  # words


def choose(field: Field, sample: Sample, labels: Labels, tenants: Mapping[int, str]) -> Choice:
    if not field.cells:
        return Choice(EMPTY)
    if len(field.cells) > 1 and _is_constant(field):
        return Choice("always the same value")
    return (
        as_embedding(field, labels)
        or _as_collection(field, sample.is_table, labels)
        or _as_flag(field, sample.is_whole)
        or _as_bit_string(field)
        or as_time(field, sample.is_table)
        or as_amounts_with_units(field)
        or _as_text(field, labels)
        or as_identifier(field, sample.read, tenants)
        or as_numbers(field, labels)
        or _as_category(field, labels)
    )


def _is_constant(field: Field) -> bool:
    cells = map(repr, field.cells.values())
    first = next(cells)
    return all(cell == first for cell in cells)


def _as_flag(field: Field, is_whole: bool) -> Choice | None:
    """In the rows that were not sampled, a count of 0 or 1 may be 2, and a yes or no a maybe."""
    flags = field.read_all(read.flag)
    if flags is not None and set(flags) == {None}:
        return Choice("always empty, or marked as missing")
    if flags is None or not {0, 1} <= set(flags):
        return None
    if is_whole or set(map(type, field.cells.values())) == {bool}:
        return Choice("yes or no", {"type": "binary"})
    return Choice("yes or no, as far as the sample shows", CATEGORY)


def _as_bit_string(field: Field) -> Choice | None:
    """10, 100 and 1000 are numbers, unless a leading zero or their variety says otherwise."""
    if field.read_all(read.bit_counts) is None:
        return None
    long = set(field.scalars.values()) - {"0", "1"}
    if len(long) < 8 and not any(text.startswith("0") for text in long):
        return None
    return Choice("strings of 0 and 1", {"type": "bits"})


def _as_collection(field: Field, is_table: bool, labels: Labels) -> Choice | None:
    if 2 * len(_collections(field.probe)) <= len(field.probe.cells):
        return None
    collections = _collections(field)
    items = read.flattened([list(value) for value in collections])
    if not items:
        return Choice(EMPTY)
    # Columns that share a name come as a list without its empty cells, so it has no positions.
    is_gathered = is_table and any(isinstance(cell, list) for cell in field.cells.values())
    flags = None if is_gathered else _as_flags(field, collections)
    return flags or _as_tokens(field, collections, items, labels)


def _collections(field: Field) -> list[Any]:
    unpacked = field.read(read.unpacked)[0].values()
    return [value for value in unpacked if isinstance(value, list | dict)]


def _as_flags(field: Field, collections: list[Any]) -> Choice | None:
    if field.read_all(_flags) is None:
        return None
    lengths = {len(value) for value in collections if value}
    if len(lengths) > 1 and field.read_all(read.bit_counts) is not None:
        return Choice("lists of 0 and 1, of any length", {"type": "bits"})
    room = {"max_values": max(lengths)} if max(lengths) > 10_000 else {}
    return Choice("a flag for each position", {"type": "binary"} | room)


def _flags(cell: Any) -> list[int | None]:
    value = read.unpacked(cell)
    return list(map(read.flag, value if isinstance(value, list) else [value]))


def _as_tokens(field: Field, collections: list[Any], items: list[Any], labels: Labels) -> Choice:
    is_prose = fmean(_words(str(item)) for item in items) >= 2.5
    not_texts, not_tokens = field.read(read.text)[1], field.read(read.token_counts)[1]
    has_only_text = not not_texts and all(isinstance(item, str) for item in items)
    if has_only_text and not_tokens and not is_prose:
        return Choice("lists of words, and single ones", TEXT)
    if is_prose and refusals.is_bearable(field, not_texts, labels):
        why = "lists of free text" + refusals.note(field, not_texts)
        return Choice(why, TEXT, rivals=_as_mail(map(str, items)))
    if not refusals.is_dirt(len(not_tokens), len(field.cells)):
        return Choice("holds neither lists of tokens nor counts of them")
    if 2 * sum(isinstance(item, float) and not item.is_integer() for item in items) > len(items):
        return Choice("lists of measurements; add a sum or mean of them to the event instead")
    if len(items) >= 50 and len(set(map(repr, items))) > 0.95 * len(items):
        return Choice("lists of values that hardly ever repeat, as ids do")
    what = "counts of tokens" if isinstance(collections[0], dict) else "lists of tokens"
    used = refusals.is_bearable(field, not_tokens, labels)
    return Choice(what + refusals.note(field, not_tokens), {"type": "counts"}, used)


def _as_text(field: Field, labels: Labels) -> Choice | None:
    if field.is_numeric:
        return None
    texts, refused = field.read(read.text)
    if not texts or not refusals.is_bearable(field, refused, labels):
        return None
    words, varied = fmean(map(_words, texts.values())), field.distinct > 0.3 * len(texts)
    links = 2 * sum(bool(_LINK.match(text)) for text in texts.values()) > len(texts)
    if words < _PHRASE and not (varied and (words >= 1.5 or links)):
        return None
    what = "links" if links else f"free text of about {words:.0f} words"
    rivals = {} if varied or field.read_all(read.scalar) is None else {"whole values": CATEGORY}
    rivals |= _as_mail(texts.values())
    return Choice(what + refusals.note(field, refused), TEXT, rivals=rivals)


def _as_mail(texts: Iterable[str]) -> dict[str, Options]:
    """The rival reading of texts that have several lines."""
    has_lines = any("\n" in text or is_html(text) for text in texts)
    return {"no quotes or signatures": TEXT | {"mail": True}} if has_lines else {}


def _as_category(field: Field, labels: Labels) -> Choice:
    scalars, refused = field.read(read.scalar)
    is_text = field.read_all(read.text) is not None
    if refused and is_text:
        return Choice("single words, and lists of them", TEXT)
    if not scalars or not refusals.is_dirt(len(refused), len(field.cells)):
        return Choice("mixes single values with lists or objects")
    if field.distinct == 1:
        return Choice("always the same value")
    choice = category(f"{field.distinct:,} values" + refusals.note(field, refused), field.distinct)
    choice.used = refusals.spares_each_class(refused, labels)
    if is_text and choice.rivals and any(" " in text for text in scalars.values()):
        choice.rivals["their words"] = TEXT
    return choice


def _words(text: str) -> float:
    """In a script without spaces, a word has about two characters."""
    return max(len(text.split()), 0 if text.isascii() else len(_UNSPACED.findall(text)) / 2)
