"""What each change of a table's row means for its prediction and its label."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from streamnb.compiled.arrays import Bools
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.fields import values as read
from streamnb.fields.field import Document, Faults, lookup, truths
from streamnb.formats.debezium import WITHOUT_A_ROW, Change, change_in


class Meaning(Enum):
    EVENT = auto()
    LABEL = auto()
    CLEARING = auto()
    """The row has no label any more."""
    RETRACTION = auto()
    """The row is not to be learned, not even under a default."""
    NOTHING = auto()


Verdict = str | Meaning
"""What a row says of its class: a label, or else CLEARING or RETRACTION."""


class Meanings(list[Meaning]):
    """For one label field, that of each change in a batch."""

    def are(self, meaning: Meaning) -> Bools:
        return truths([each is meaning for each in self])


class Changes:
    """The change events of a batch, opened. Those that cannot be are added to `faults`."""

    def __init__(self, config: Config, documents: list[Document], faults: Faults) -> None:
        self.rows: list[Document] = []
        """Each row that means anything, and an empty one for each other."""
        self.events: list[Document] = []
        """The rows whose features count, and an empty one for each other."""
        self.times: list[float] = []
        self.meanings = {target: Meanings() for target in config.events.targets}
        rules, nothing = _Rules(config), [Meaning.NOTHING] * len(self.meanings)
        for row, document in enumerate(documents):
            try:
                change = rules.with_json_columns(change_in(document))
                meanings = [rules.meaning_of(change, target) for target in self.meanings]
            except BadEvent as error:
                faults[row] = BadEvent(error.reason, error.message)
                change, meanings = Change(None, {}), [Meaning.EVENT] * len(self.meanings)
            self.rows.append({} if meanings == nothing else change.after)
            self.events.append(change.after if Meaning.EVENT in meanings else {})
            self.times.append(change.time)
            for column, meaning in zip(self.meanings.values(), meanings, strict=True):
                column.append(meaning)


class _Rules:
    """Each row is predicted once for each state of its features, and learned once."""

    def __init__(self, config: Config) -> None:
        self._retract, self._tenant = config.events.retract, config.events.tenant
        self._has_window = config.labels.window is not None
        self._features = config.feature_fields
        self._feature_columns = {*self._features, *map(_column_of, self._features)}
        self._paths = [field for field in config.fields if "." in field]

    def with_json_columns(self, change: Change) -> Change:
        """A JSON column comes as text. Each path into one becomes a column of its own."""
        for path in self._paths:
            _follow(change.after, path)
            with suppress(BadEvent):  # that had its dead letter
                _follow(change.before or {}, path)
        return change

    def meaning_of(self, change: Change, target: str) -> Meaning:
        if change.op in WITHOUT_A_ROW:
            return Meaning.NOTHING
        is_update = change.op == "u" or (change.op is None and self._lacks_a_feature(change))
        if not is_update or (self._tenant and _differs(change, self._tenant)):
            is_void = change.op is not None and self._retracts(change.after)
            return Meaning.NOTHING if is_void else Meaning.EVENT
        verdict = self._verdict(change.after, target)
        if change.before is None:
            return self._meaning_of_any_update(change.after, target, verdict)
        try:
            earlier = self._verdict(change.before, target)
        except BadEvent:  # that had its dead letter, and taught nothing
            earlier = Meaning.CLEARING
        if verdict == earlier:
            is_edit = verdict is Meaning.CLEARING and self._is_edit(change)
            return Meaning.EVENT if is_edit else Meaning.NOTHING
        if isinstance(earlier, Meaning) and not self._has_window:  # nothing was learned or held
            return Meaning.NOTHING if isinstance(verdict, Meaning) else Meaning.EVENT
        return verdict if isinstance(verdict, Meaning) else Meaning.LABEL

    def _meaning_of_any_update(self, row: Document, target: str, verdict: Verdict) -> Meaning:
        """What changed is unknown.

        Giving the verdict again does no harm, but a prediction that is written back would go round
        for ever.
        """
        if not isinstance(verdict, Meaning):
            return Meaning.LABEL
        is_given = verdict is Meaning.RETRACTION or _column_of(target) in row
        return verdict if is_given and self._has_window else Meaning.NOTHING

    def _is_edit(self, change: Change) -> bool:
        """A row that lacks a long value must not replace the held event, which has it."""
        if self._lacks_a_feature(change):
            return False
        return any(_differs(change, field) for field in self._features)

    def _lacks_a_feature(self, change: Change) -> bool:
        return not change.unavailable.isdisjoint(self._feature_columns)

    def _retracts(self, row: Document) -> bool:
        return self._retract is not None and _read(read.flag, row, self._retract) == 1

    def _verdict(self, row: Document, target: str) -> Verdict:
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
    """Whether the field is known to have changed."""
    if change.before is None:
        return False
    column = _column_of(field)
    was_hidden = change.before.get(column) is None and isinstance(change.after.get(column), str)
    if was_hidden and not change.trusts_null:
        return False
    return bool(lookup(change.before, field) != lookup(change.after, field))


def _read(reader: Callable[[Any], Any], row: Document, field: str) -> Any:
    try:
        return reader(lookup(row, field))
    except BadEvent as error:
        raise BadEvent(error.reason, f"{field}: {error.message}") from None
