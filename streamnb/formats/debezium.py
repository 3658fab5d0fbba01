"""Debezium's envelopes, opened: a row as it is, and as it was."""

import base64
import hashlib
import json
import math
from typing import Any, NamedTuple
from uuid import UUID

from streamnb.fields import values as read
from streamnb.fields.field import Document
from streamnb.formats import connect

WITHOUT_A_ROW = ("d", "t", "m")  # delete, truncate, a logical message
_OPS = ("c", "r", "u", *WITHOUT_A_ROW)  # create, a snapshot's read, update
_FLATTENED = "__deleted", "__op", "__source_ts_ms"
"""What the transformation ExtractNewRecordState can add to a row, in place of the envelope."""

_HIDING = "sqlserver", "oracle", None
"""The connectors that may give a long value in `after` alone, whether or not it has changed."""

_TEXT = "__debezium_unavailable_value"
_BYTES = _TEXT.encode()
_BASE64 = base64.b64encode(_BYTES).decode()
_UUID = str(UUID(bytes=hashlib.md5(_BYTES, usedforsecurity=False).digest(), version=3))
_HSTORE = {_TEXT: _TEXT}
_PLACEHOLDERS: dict[type, list[Any]] = {
    str: [_TEXT, _BASE64, json.dumps(_HSTORE, separators=(",", ":"))],
    list: [[_TEXT], [_BASE64], [_UUID], list(_BYTES)],
    dict: [_HSTORE],
}
"""What stands for a long value that the database did not log, in each type of column."""


class Change(NamedTuple):
    """A document that is no change event is a row as it stands, with only `after`."""

    op: str | None
    after: Document
    """For a delete, the row that it removes."""
    before: Document | None = None
    time: float = math.nan
    """When the database made the change."""
    unavailable: frozenset[str] = frozenset()
    """The columns whose values neither state has. They are left out of both."""
    trusts_null: bool = True
    """Whether a NULL in `before` was one, and not a long value that the database did not log."""


def paths_for(fields: list[str]) -> list[str]:
    """All that `change_in` reads of a document, for rows with these fields."""
    inner = ["op", "source.ts_ms", "source.connector", *_FLATTENED, *fields]
    inner += [f"{row}.{field}" for row in ("before", "after") for field in fields]
    return ["schema", *inner, *(f"payload.{path}" for path in inner)]


def has_envelope(document: Document) -> bool:
    """Or the traces of one."""
    return _is_wrapped(document) or _is_change(document) or _is_flattened(document)


def change_in(document: Document) -> Change:
    """Open the envelope, and the one with `schema` and `payload` around it, if there is one."""
    schemas = {}
    if "schema" in document and document.get("payload", {}) is None:  # an old converter's tombstone
        return Change("d", {})
    if _is_wrapped(document):
        schemas, document = connect.members(document.get("schema")), document["payload"]
    if not _is_change(document):
        return _flattened_change(document, schemas)
    op, before, after = document["op"], document.get("before"), document.get("after")
    if op in WITHOUT_A_ROW:
        after = before if isinstance(before, dict) else {}
    elif not isinstance(after, dict):
        raise read.wrong("the change event to have its row in `after`", after)
    if not isinstance(before, dict):
        before = None
    source = document.get("source")
    if not isinstance(source, dict):
        source = {}
    columns, connector = connect.members(schemas.get("after")), source.get("connector")
    after, before, unavailable = _rows(after, before, columns, connector)
    trusts_null = connector not in _HIDING
    return Change(op, after, before, _seconds(source.get("ts_ms")), unavailable, trusts_null)


def _is_change(document: Document) -> bool:
    has_envelope = "after" in document or isinstance(document.get("source"), dict)
    return has_envelope and document.get("op") in _OPS


def _is_flattened(document: Document) -> bool:
    return "__deleted" in document or document.get("__op") in _OPS


def _is_wrapped(document: Document) -> bool:
    """Without `schema`, a `payload` may also be a plain row's column."""
    payload = document.get("payload")
    if not isinstance(payload, dict):
        return False
    return "schema" in document or _is_change(payload) or _is_flattened(payload)


def _flattened_change(row: Document, schemas: dict[str, Any]) -> Change:
    op = row.get("__op") if row.get("__op") in _OPS else None
    if row.get("__deleted") in ("true", True):
        op = "d"
    time = _seconds(row.get("__source_ts_ms"))
    columns = {name: value for name, value in row.items() if name not in _FLATTENED}
    after, _, unavailable = _rows(columns, None, schemas)
    return Change(op, after, None, time, unavailable)


def _seconds(milliseconds: Any) -> float:
    return read.time(milliseconds) if isinstance(milliseconds, int) else math.nan


def _rows(
    after: Document, before: Document | None, schemas: dict[str, Any], connector: object = None
) -> tuple[Document, Document | None, frozenset[str]]:
    """A placeholder in one state says that the value is that of the other.

    Only Oracle has one in `before` also when the value has changed.
    """
    new, lacking_new = _available(after, schemas)
    if before is None:
        return new, None, frozenset(lacking_new)
    old, lacking_old = _available(before, schemas)
    for name in lacking_new:
        if old.get(name) is None:
            old.pop(name, None)
        else:
            new[name] = old[name]
    for name in lacking_old:
        if name in new and connector != "oracle":
            old[name] = new[name]
    return new, old, frozenset(lacking_new).difference(new)


def _available(row: Document, schemas: dict[str, Any]) -> tuple[Document, list[str]]:
    """The row's values, and the columns that have a placeholder instead."""
    values, lacking = dict(row), []
    for name, value in row.items():
        kind = type(value)
        if kind in _PLACEHOLDERS and value in _PLACEHOLDERS[kind]:
            lacking.append(name)
            del values[name]
        elif schemas or kind is dict:  # no other value is encoded
            values[name] = connect.plain(value, schemas.get(name))
    return values, lacking
