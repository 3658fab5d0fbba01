"""Debezium's change events: what each means for its row's prediction and label."""

import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from streamnb.compiled.arrays import Bools
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.fields import values as read
from streamnb.fields.field import Document, Faults, lookup, truths
from streamnb.formats import connect

_WITH_A_ROW = ("c", "r", "u")  # create, a snapshot's read, update
_WITHOUT_ONE = ("d", "t", "m")  # delete, truncate, a logical message


class Meaning(Enum):
    EVENT = auto()
    LABEL = auto()
    RETRACTION = auto()
    NOTHING = auto()


class Change(NamedTuple):
    """A document that is no change event is a row as it stands, with only `after`."""

    op: str | None
    after: Document
    """For a delete, the row that it removes."""
    before: Document | None = None
    time: float = math.nan
    """When the database made the change."""


def paths_for(fields: list[str]) -> list[str]:
    """All that `change_in` reads of a document, for rows with these fields."""
    inner = ["op", "source.ts_ms", *fields]
    inner += [f"{row}.{field}" for row in ("before", "after") for field in fields]
    return ["schema", *inner, *(f"payload.{path}" for path in inner)]


def change_in(document: Document) -> Change:
    """Open the envelope, and the one with `schema` and `payload` around it, if there is one."""
    schemas = {}
    if "schema" in document and "payload" in document:
        if document["payload"] is None:  # how old converters write a tombstone
            return Change("d", {})
        if isinstance(document["payload"], dict):
            schemas, document = connect.members(document["schema"]), document["payload"]
    op = document.get("op")
    if op not in _WITH_A_ROW + _WITHOUT_ONE or document.keys().isdisjoint(("after", "source")):
        return Change(None, _row(document, schemas))
    before, after = document.get("before"), document.get("after")
    if op in _WITHOUT_ONE:
        after = before if isinstance(before, dict) else {}
    elif not isinstance(after, dict):
        raise read.wrong("the change event to have its row in `after`", after)
    columns = connect.members(schemas.get("after"))
    before = _row(before, columns) if isinstance(before, dict) else None
    milliseconds = lookup(document, "source.ts_ms")
    time = read.time(milliseconds) if isinstance(milliseconds, int) else math.nan
    return Change(op, _row(after, columns), before, time)


def meaning_of(change: Change, config: Config) -> Meaning:
    """Each row is predicted once for each state of its features, and learned once."""
    if change.op in _WITHOUT_ONE:
        return Meaning.NOTHING
    if change.op != "u":
        return Meaning.EVENT
    label = _label(change.after, config)
    if change.before is None:
        # What changed is unknown, and a long text that did not is left out. Giving or clearing the
        # label again does no harm, but a prediction that is written back would go round for ever.
        if label is not None:
            return Meaning.LABEL
        may_clear = config.events.target.partition(".")[0] in change.after and config.labels.window
        return Meaning.RETRACTION if may_clear else Meaning.NOTHING
    try:
        earlier = _label(change.before, config)
    except BadEvent:  # that had its dead letter, and taught nothing
        earlier = None
    if label == earlier:
        edited = label is None and any(_differences(change.before, change.after, config))
        return Meaning.EVENT if edited and not _retracts(change.after, config) else Meaning.NOTHING
    if label is None:
        return Meaning.RETRACTION
    return Meaning.EVENT if earlier is None and config.labels.window is None else Meaning.LABEL


def _row(row: Document, schemas: dict[str, Any]) -> Document:
    return {name: connect.plain(value, schemas.get(name)) for name, value in row.items()}


def _retracts(row: Document, config: Config) -> bool:
    field = config.events.retract
    return field is not None and _read(read.flag, row, field) == 1


def _label(row: Document, config: Config) -> Any:
    return None if _retracts(row, config) else _read(read.label, row, config.events.target)


def _read(reader: Any, row: Document, field: str) -> Any:
    try:
        return reader(lookup(row, field))
    except BadEvent as error:
        raise BadEvent(error.reason, f"{field}: {error.message}") from None


def _differences(before: Document, after: Document, config: Config) -> Iterator[bool]:
    return (lookup(before, field) != lookup(after, field) for field in config.feature_fields)


class Changes:
    """The change events of a batch, opened. Those that cannot be are added to `faults`."""

    def __init__(self, config: Config, documents: list[Document], faults: Faults) -> None:
        self.rows: list[Document] = []
        self.events: list[Document] = []
        """The rows whose features count, and an empty one for each other."""
        self.times: list[float] = []
        self._meanings: list[Meaning] = []
        for row, document in enumerate(documents):
            try:
                change = change_in(document)
                meaning = meaning_of(change, config)
            except BadEvent as error:
                faults[row] = BadEvent(error.reason, error.message)
                change, meaning = Change(None, {}), Meaning.EVENT
            self.rows.append({} if meaning is Meaning.NOTHING else change.after)
            self.events.append(change.after if meaning is Meaning.EVENT else {})
            self.times.append(change.time)
            self._meanings.append(meaning)

    def meaning(self, meaning: Meaning) -> Bools:
        return truths([each is meaning for each in self._meanings])
