"""What each change of a table's row means for its prediction and its label."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from streamnb.compiled.arrays import Bools
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.fields import values as read
from streamnb.fields.field import Document, Faults, lookup, truths
from streamnb.formats.debezium import WITHOUT_A_ROW, Change, change_in
from streamnb.formats.recent_rows import RecentRows


class Meaning(Enum):
    EVENT = auto()
    LABEL = auto()
    CLEARING = auto()
    """The row has no label any more."""
    RETRACTION = auto()
    """The row is not to be learned, not even under a default."""
    NOTHING = auto()


Stance = str | Meaning
"""What a row says of its class: a label, or else CLEARING or RETRACTION."""


class Meanings(list[Meaning]):
    """For one label field, that of each change in a batch."""

    def are(self, meaning: Meaning) -> Bools:
        return truths([each is meaning for each in self])


class Changes(NamedTuple):
    """The change events of a batch, opened."""

    rows: list[Document]
    """Each row that means anything, and an empty one for each other."""
    events: list[Document]
    """The rows whose features count, and an empty one for each other."""
    times: list[float]
    meanings: dict[str, Meanings]


class ChangeReader:
    """Each row is predicted once for each state of its features, and learned once."""

    def __init__(self, config: Config) -> None:
        self._id, self._targets = config.events.id, config.events.targets
        self._retract, self._tenant = config.events.retract, config.events.tenant
        self._has_window = config.labels.window is not None
        self._features = config.feature_fields
        self._feature_columns = {*self._features, *map(_column_of, self._features)}
        self._paths = [field for field in config.fields if "." in field]

    def read(self, documents: list[Document], faults: Faults) -> Changes:
        """Those that cannot be opened are added to `faults`."""
        changes = Changes([], [], [], {target: Meanings() for target in self._targets})
        nothing = [Meaning.NOTHING] * len(self._targets)
        for row, document in enumerate(documents):
            try:
                change = self._with_json_columns(change_in(document))
                is_repeat = self._repeats_features(change)
                meanings = [self._meaning_of(change, each, is_repeat) for each in self._targets]
            except BadEvent as error:
                faults[row] = BadEvent(error.reason, error.message)
                change, meanings = Change(None, {}), [Meaning.EVENT] * len(self._targets)
            changes.rows.append({} if meanings == nothing else change.after)
            changes.events.append(change.after if Meaning.EVENT in meanings else {})
            changes.times.append(change.time)
            for column, meaning in zip(changes.meanings.values(), meanings, strict=True):
                column.append(meaning)
        return changes

    def _with_json_columns(self, change: Change) -> Change:
        """A JSON column comes as text. Each path into one becomes a column of its own."""
        for path in self._paths:
            _follow(change.after, path)
            with suppress(BadEvent):  # that had its dead letter
                _follow(change.before or {}, path)
        return change

    def _meaning_of(self, change: Change, target: str, is_repeat: bool) -> Meaning:
        if change.op in WITHOUT_A_ROW:
            return Meaning.NOTHING
        is_update = change.op == "u" or (change.op is None and self._lacks_a_feature(change))
        if not is_update or self._changes_tenant(change):
            is_void = change.op is not None and self._retracts(change.after)
            return Meaning.NOTHING if is_void else Meaning.EVENT
        stance = self._stance(change.after, target)
        if change.before is None:
            return self._meaning_of_any_update(change.after, target, stance)
        try:
            earlier = self._stance(change.before, target)
        except BadEvent:  # that had its dead letter, and taught nothing
            earlier = Meaning.CLEARING
        if stance == earlier:
            is_edit = stance is Meaning.CLEARING and not is_repeat and self._is_edit(change)
            return Meaning.EVENT if is_edit else Meaning.NOTHING
        if isinstance(earlier, Meaning) and not self._has_window:  # nothing was learned or held
            return Meaning.NOTHING if isinstance(stance, Meaning) else Meaning.EVENT
        return stance if isinstance(stance, Meaning) else Meaning.LABEL

    def _meaning_of_any_update(self, row: Document, target: str, stance: Stance) -> Meaning:
        """What changed is unknown.

        Giving the label again does no harm, but a prediction that is written back would go round
        for ever.
        """
        if not isinstance(stance, Meaning):
            return Meaning.LABEL
        is_given = stance is Meaning.RETRACTION or _column_of(target) in row
        return stance if is_given and self._has_window else Meaning.NOTHING

    def _is_edit(self, change: Change) -> bool:
        """A row that lacks a long value must not replace the held event, which has it."""
        if self._lacks_a_feature(change):
            return False
        return any(_differs(change, field) for field in self._features)

    def _repeats_features(self, change: Change) -> bool:
        """Where `before` may hide a value, the row's last change tells whether it is new."""
        if change.trusts_null or change.op in WITHOUT_A_ROW:
            return False
        features = [lookup(change.after, field) for field in self._features]
        id = lookup(change.after, self._id)
        tenant = self._tenant and lookup(change.after, self._tenant)
        row = features if id is None else id
        return self._recent.repeats((tenant, row), features, change.time)

    @cached_property
    def _recent(self) -> RecentRows:
        return RecentRows()

    def _changes_tenant(self, change: Change) -> bool:
        if self._tenant is None or change.before is None:
            return False
        is_known = change.trusts_null or lookup(change.before, self._tenant) is not None
        return is_known and _differs(change, self._tenant)

    def _lacks_a_feature(self, change: Change) -> bool:
        return not change.unavailable.isdisjoint(self._feature_columns)

    def _retracts(self, row: Document) -> bool:
        return self._retract is not None and _read(read.flag, row, self._retract) == 1

    def _stance(self, row: Document, target: str) -> Stance:
        if self._retracts(row):
            return Meaning.RETRACTION
        return _read(read.label, row, target) or Meaning.CLEARING


def _column_of(field: str) -> str:
    return field.partition(".")[0]


def _follow(row: Document, path: str) -> None:
    column = _column_of(path)
    if path not in row and isinstance(row.get(column), str):
        row[path] = lookup({column: _read(read.unpacked, row, column)}, path)


def _differs(change: Change, field: str) -> bool:
    return bool(lookup(change.before or {}, field) != lookup(change.after, field))


def _read(reader: Callable[[Any], Any], row: Document, field: str) -> Any:
    try:
        return reader(lookup(row, field))
    except BadEvent as error:
        raise BadEvent(error.reason, f"{field}: {error.message}") from None
