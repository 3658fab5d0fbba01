"""A sample of Debezium's change events, as the rows that they make and the later updates."""

import re
from contextlib import suppress
from typing import NamedTuple

from streamnb.errors import BadEvent
from streamnb.fields import values as read
from streamnb.fields.field import Document
from streamnb.formats.debezium import Change, change_in, has_envelope

_PROBES = 100


class Stream(NamedTuple):
    events: list[Document]
    """Each row as it was when it had to be predicted."""
    updates: list[Document]
    """Later states, which count for their labels alone: the rest may follow from those."""


def open_changes(documents: list[Document]) -> Stream | None:
    """None unless most of the documents have an envelope."""
    probes = documents[:: len(documents) // _PROBES + 1]
    if 2 * sum(map(has_envelope, probes)) <= len(probes):
        return None
    changes: list[Change] = []
    for document in documents:
        with suppress(BadEvent):
            changes.append(change_in(document))
    events = [change.after for change in changes if change.op in ("c", "r", None)]
    updates = [change for change in changes if change.op == "u"]
    events = events or [change.before or change.after for change in updates]
    later = [change.after for change in updates]
    _open_json_columns(events + later)
    return Stream(events, later)


def _open_json_columns(rows: list[Document]) -> None:
    """Where each value of a column is an object in JSON, its members can be features."""
    for column in {name for row in rows for name in row}:
        filled = [row for row in rows if row.get(column) is not None]
        if all(isinstance(row[column], str) and row[column][:1] == "{" for row in filled):
            with suppress(BadEvent):
                objects = [read.unpacked(row[column]) for row in filled]
                for row, members in zip(filled, objects, strict=True):
                    row[column] = members


def column_of(path: str) -> str:
    """A path into the envelope, as the row's column."""
    return re.sub(r"^(payload\.)?(after\.)?", "", path)
