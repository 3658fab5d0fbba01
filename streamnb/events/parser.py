"""The values of a few fields in each record of a batch.

`parse` alone says what a record means, and why one is bad. A typed decoder spares it the records
that are strict JSON, and builds only the fields that are asked for. It passes over the others
without measuring their depth.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from operator import iadd
from typing import Any, cast

import msgspec
from msgspec.structs import astuple

from streamnb.errors import BadEvent
from streamnb.events.parse import parse
from streamnb.events.shape import flat_struct, object_with
from streamnb.fields.field import LARGEST_EVENT, Document, Faults, Table, Value, table_of
from streamnb.formats.framing import unframed

Decode = Callable[[bytes], Any]

_EMPTY = b"{}"


class Parser:
    """A null value, and a bad one, have none of the fields."""

    def __init__(self, paths: Iterable[str], raw: Collection[str] = ()) -> None:
        """In a `table`, a field among `raw` may be checked but left unparsed, as `msgspec.Raw`."""
        self._paths = list(dict.fromkeys(paths))
        struct = flat_struct(tuple(self._paths), frozenset(raw))
        self._is_flat = struct is not None
        self._decode = msgspec.json.Decoder(struct or object_with(frozenset(self._paths))).decode

    def documents(self, values: Sequence[Value]) -> tuple[list[Document], Faults]:
        """They may have further fields."""
        if _are_dicts(values):
            return cast(list[Document], list(values)), {}
        structs, others, faults = self._parse(values)
        documents = msgspec.to_builtins(structs)
        for row, document in others.items():
            documents[row] = document
        return documents, faults

    def table(self, values: Sequence[Value]) -> tuple[Table, Faults]:
        if not self._is_flat or _are_dicts(values):
            documents, faults = self.documents(values)
            return table_of(documents, self._paths), faults
        structs, others, faults = self._parse(values)
        cells: list[Any] = reduce(iadd, map(astuple, structs), [])
        width = len(self._paths)
        for row, document in others.items():
            cells[row * width : (row + 1) * width] = map(document.get, self._paths)
        return {path: cells[k::width] for k, path in enumerate(self._paths)}, faults

    def _parse(self, values: Sequence[Any]) -> tuple[list[Any], dict[int, Document], Faults]:
        """A struct for each row, and the documents that stand in for some of those."""
        left = []
        if set(map(type, values)) != {bytes}:
            left = [row for row, value in enumerate(values) if type(value) is not bytes]
        structs, refused = _decode_strictly(self._decode, _without(left, values))
        documents, faults = {}, {}
        for row in left + refused:
            try:
                documents[row] = parse(values[row])
            except BadEvent as error:
                faults[row] = BadEvent(error.reason, error.message)
        return structs, documents, faults


def _are_dicts(values: Sequence[Value]) -> bool:
    return not values or (type(values[0]) is dict and set(map(type, values)) == {dict})


def _decode_strictly(decode: Decode, texts: Sequence[bytes]) -> tuple[list[Any], list[int]]:
    """Also returns the rows that it leaves empty, for `parse`."""
    doubtful = _too_large(texts)
    if min(texts) < b"{" or max(texts) >= b"|":  # some do not begin with the brace
        texts = list(map(unframed, texts))
    doubtful += _not_utf8(texts)
    left: list[int] = []
    parsed: list[Any] = []
    results = map(decode, _without(doubtful, texts))
    while len(parsed) < len(texts):
        try:
            parsed.extend(results)  # it keeps what came before an error
        except (msgspec.DecodeError, ValueError, RecursionError):
            left.append(len(parsed))
            parsed.append(decode(_EMPTY))
    return parsed, left + doubtful


def _without(rows: list[int], texts: Sequence[Any]) -> Sequence[bytes]:
    if not rows:
        return texts
    kept = list(texts)
    for row in rows:
        kept[row] = _EMPTY
    return kept


def _too_large(texts: Sequence[bytes]) -> list[int]:
    if max(map(len, texts)) <= LARGEST_EVENT:
        return []
    return [row for row, text in enumerate(texts) if len(text) > LARGEST_EVENT]


def _not_utf8(texts: Sequence[bytes]) -> list[int]:
    if _is_utf8(b" ".join([text for text in texts if not text.isascii()])):
        return []
    return [row for row, text in enumerate(texts) if not _is_utf8(text)]


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
