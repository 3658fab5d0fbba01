"""The fields and classes that the config names, and the input never has. Most are misspelled."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from streamnb.config import Config
from streamnb.display import counted
from streamnb.errors import BadEvent
from streamnb.events.checked import Labelling
from streamnb.events.parse import parse
from streamnb.fields.field import Table, Value
from streamnb.fields.values import scalar, shown
from streamnb.text.normal_form import normalised

# While a field is missing, records are parsed whole to find what it may be called: the first ones,
# and then so few that it costs nothing.
_FIRST_SAMPLED, _SAMPLED_EVERY = 500, 200
_MOST_NAMES, _DEEPEST_NAME = 1000, 4  # keys may be data, such as ids, and then have no end
_IN_A_CHANGE = re.compile(r"^(payload\.)?(after|before)\.")
_MOST_LABELS = 10_000  # with more, nothing is concluded from the labels that were read
_ALIKE = 0.8  # by difflib's measure: one slip in five letters
# A stream never ends, so a name counts as absent after so many events or examples. With a similar
# name in sight, fewer will do.
_PATIENCE, _PATIENCE_WITH_A_MATCH = 500, 20

Held = Mapping[str, int]
"""How many examples each class holds."""


class Absence(NamedTuple):
    subject: str
    """It stays the same while the counts grow."""
    message: str
    looked: int
    """Among how many events or examples."""
    match: str | None

    @property
    def is_settled(self) -> bool:
        """Whether to tell of it although more input may come."""
        return self.looked >= (_PATIENCE_WITH_A_MATCH if self.match else _PATIENCE)

    def __str__(self) -> str:
        return self.message + (f" Did you mean {shown(self.match)}?" if self.match else "")


class Census:
    def __init__(self, config: Config, targets: Mapping[str, Config]) -> None:
        self._config, self._targets = config, targets
        self._unseen = _roles(config)
        self._labels = {
            name: Counter[str]()
            for name, own in targets.items()
            if own.model.aliases or own.output.thresholds
        }
        self._names: dict[str, None] = {}
        self._records = self._featured = 0

    def note(
        self, records: Sequence[Value], table: Table, targets: Mapping[str, Labelling]
    ) -> None:
        for name, counts in list(self._labels.items()):
            counts.update(filter(None, targets[name].labels))
            if len(counts) > _MOST_LABELS:
                del self._labels[name]
        for field in [field for field in self._unseen if _has_a_value(table[field])]:
            del self._unseen[field]
        if self._unseen:
            own = next(iter(targets.values()))
            self._featured += int(np.count_nonzero(own.featured))
            self._note_names(records)

    def _note_names(self, records: Sequence[Value]) -> None:
        first = records[: max(_FIRST_SAMPLED - self._records, 0)]
        later = records[-self._records % _SAMPLED_EVERY :: _SAMPLED_EVERY]
        self._records += len(records)
        for record in (*first, *later) if len(self._names) < _MOST_NAMES else ():
            with suppress(BadEvent):
                self._names |= dict.fromkeys(islice(_paths(parse(record)), _MOST_NAMES))

    def absences(self, held: Mapping[str, Held], untaught: Collection[str]) -> list[Absence]:
        """`untaught` are the label fields that should have brought examples, and have not.

        `held` is by label field. For one that it lacks, the labels that were read stand in.
        """
        found = list(self._absent_fields(untaught))
        for name, own in self._targets.items():
            read = self._labels.get(name, Counter[str]())
            found += absent_classes(own, held.get(name, read), read)
        return found

    def _absent_fields(self, untaught: Collection[str]) -> Iterator[Absence]:
        """Events may well lack some fields. Those are named only if another is like them."""
        config, events = self._config, self._records
        names = (_IN_A_CHANGE.sub("", n) if config.events.envelope else n for n in self._names)
        others = [name for name in names if name not in config.fields]
        needed = {*config.feature_fields, config.events.time, *untaught}
        if config.labels.window and not self._featured:  # they may all have been late labels
            needed = set()
        for field, role in self._unseen.items() if events else ():
            match = _nearest(field, others)
            if match or field in needed:
                where = f"0 of {counted(events, 'event')}"
                message = f"The field {shown(field)} ({role}) was in {where}."
                yield Absence(field, message, events, match)


def absent_classes(config: Config, held: Held, read: Held) -> list[Absence]:
    """Those of `output.thresholds` and `model.aliases`. `read` counts the labels as they came.

    The model keeps no trace of an alias that has done its work. So unless all its labels were
    read here, an alias is named only if some class is like it.
    """
    examples = sum(held.values())
    if not examples:
        return []
    aliases = {_key(config, name): target for name, target in config.model.final_aliases().items()}

    def resolved(label: str) -> str:
        return aliases.get(_key(config, label), label)

    classes = {_key(config, resolved(x)): resolved(x) for x, count in held.items() if count}
    unaliased = [label for label in classes.values() if label not in aliases.values()]
    seen, saw_all = {_key(config, label) for label in read}, sum(read.values()) >= examples
    found = []

    def report(section: str, name: str, match: str | None) -> None:
        among = counted(examples, "example")
        message = f"The class {shown(name)} in {section} is the label of 0 of {among}."
        found.append(Absence(f"{section}.{name}", message, examples, match))

    for name in config.output.thresholds:
        if _key(config, resolved(name)) not in classes:
            report("output.thresholds", name, _nearest(name, classes.values()))
    for name, target in config.model.aliases.items():
        if _key(config, name) not in seen:
            if (match := _nearest(name, unaliased)) or saw_all:
                report("model.aliases", name, match)
            continue
        is_new = saw_all and _key(config, target) not in seen  # as it may well be, in a renaming
        if is_new and (match := _nearest(str(target), unaliased)):
            report("model.aliases", str(target), match)
    return found


def _roles(config: Config) -> dict[str, str]:
    names = config.events
    roles = dict.fromkeys(config.output.include, "output.include")
    roles |= dict.fromkeys(config.feature_fields, "a feature")
    roles |= dict.fromkeys(names.targets, "events.label")
    keys = {"weight": names.weight, "time": names.time, "retract": names.retract}
    keys["id"] = names.id if config.labels.window else None
    return roles | {field: f"events.{key}" for key, field in keys.items() if field}


def _key(config: Config, label: object) -> str:
    return normalised(scalar(label) or "", config.model.case_sensitive)


def _has_a_value(column: list[Any]) -> bool:
    return any(column) or column.count(None) + column.count("") < len(column)


def _paths(value: Any, prefix: str = "", depth: int = _DEEPEST_NAME) -> Iterator[str]:
    """Those that lead to a value. A list's first item stands for all."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict):
        for key, item in value.items() if depth else ():
            yield from _paths(item, f"{prefix}{key}.", depth - 1)
    elif value not in (None, ""):
        yield prefix[:-1]


def _nearest(name: str, others: Iterable[str]) -> str | None:
    """Case and punctuation do not count. Failing all else, nor does the path to a field."""
    whole = {_letters(other): other for other in others}
    last = {_letters(other.rpartition(".")[2]): other for other in whole.values()}
    for candidates, own in (whole, name), (last, name.rpartition(".")[2]):
        for match in difflib.get_close_matches(_letters(own), candidates, 1, _ALIKE):
            return candidates[match]
    return None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name
