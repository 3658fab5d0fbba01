"""The join's rules: which of an id's records belong together, and what the model should hold.

An id's records for one target are its *members*. They are matched afresh after each change, in the
order of their times, so the order in which they were read does not matter.
"""

from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Ints
from streamnb.compiled.jit import in_place, inlined, kernel
from streamnb.compiled.references import by_reference
from streamnb.join.records import CLEARING, LABEL, NOTHING, REFUSED, SILENCE, Records

MOST_MEMBERS = 64
"""So that an id which comes on every row costs little more than any other."""


@by_reference
class Findings(NamedTuple):
    """For each record. The rules fill them in."""

    verdicts: Ints
    """For an event, the record whose verdict holds, or NONE."""
    reuses: Bools
    """Whether it came with the id of an event that has other features."""


@by_reference
class Groups(NamedTuple):
    """The members of group g are members[starts[g] :][: sizes[g]], with room for those to come."""

    numbers: Ints
    """Each record's group."""
    members: Ints
    starts: Ints
    sizes: Ints


def apply(
    records: Records, numbers: Ints, held: int, moments: Ints, waits: Bools, window: float
) -> tuple[Ints, Bools]:
    """Play the moments in order: i is the arrival of record i, and ~i the end of its window.

    The first `held` records have arrived before, and their groups are only matched again.
    `numbers` has each record's group, and `waits` whether it is learned only when its window ends.

    Returns a row for each step: its moment, its event, and its label's record, NOTHING or SILENCE.
    Also returns which records reuse an id.
    """
    counts = np.bincount(numbers)
    groups = Groups(numbers, np.empty_like(numbers), counts.cumsum() - counts, counts * 0)
    findings = Findings(np.full(len(records), NONE), np.zeros(len(records), np.bool_))
    steps = _play(records, groups, findings, held, moments, waits, window)
    return steps.reshape(-1, 3), findings.reuses


def match_all(records: Records, bounds: Ints, window: float) -> None:
    """Only give each record its owner. The groups lie between these bounds, each in order."""
    _match_all(records, bounds, np.arange(len(records)), np.full(len(records), NONE), window)


@in_place
def _match_all(records: Records, bounds: Ints, rows: Ints, verdicts: Ints, window: float) -> None:
    for group in range(len(bounds) - 1):
        _match(records, rows[bounds[group] : bounds[group + 1]], verdicts, window)


@kernel
def _play(
    records: Records,
    groups: Groups,
    findings: Findings,
    held: int,
    moments: Ints,
    waits: Bools,
    window: float,
) -> Ints:
    steps, used = np.empty(3 * (len(moments) + MOST_MEMBERS), np.int64), 0
    for record in range(held):
        if not records[record].gone:
            _insert(records, _members(groups, record, 1), record)
    for moment, code in enumerate(moments):
        record = max(code, ~code)
        if code >= held:
            members = _members(groups, record, 1)
            _insert(records, members, record)
            findings.reuses[record] = _reuses(records, members, record, window)
        elif code < 0:
            records[record].ended = True
        settled = False
        while not settled:
            members = _members(groups, record, 0)
            if used + 3 * len(members) > len(steps):
                steps = np.concatenate((steps, steps))
            _match(records, members, findings.verdicts, window)
            settled = len(members) <= MOST_MEMBERS
            if not settled:
                _push_out(records, members, findings.verdicts)
            used = _tell(records, members, findings.verdicts, waits[record], moment, steps, used)
            groups.sizes[groups.numbers[record]] = _without_gone(records, members)
    return steps[:used]


@kernel
def _members(groups: Groups, record: int, more: int) -> Ints:
    """Those of the record's group, which first grows by so many places."""
    number = groups.numbers[record]
    groups.sizes[number] += more
    return groups.members[groups.starts[number] : groups.starts[number] + groups.sizes[number]]


@inlined
def _insert(records: Records, members: Ints, record: int) -> None:
    """The last place is free. Members are in order of time, and then in order of reading."""
    place = len(members) - 1
    while place and _is_later(records[members[place - 1]], records[record]):
        members[place] = members[place - 1]
        place -= 1
    members[place] = record


@inlined
def _is_later(one: Any, other: Any) -> bool:
    return bool(one.at > other.at or (one.at == other.at and one.serial > other.serial))


@inlined
def _reuses(records: Records, members: Ints, record: int, window: float) -> bool:
    new, found = records[record], False
    for member in members:
        old = records[member]
        found |= old.is_event and old.features != new.features and abs(old.at - new.at) <= window
    return bool(found and new.is_event)


@inlined
def _match(records: Records, members: Ints, verdicts: Ints, window: float) -> None:
    """Give each member its owner, and each owner the verdict that holds: the latest."""
    owner = NONE
    for place, member in enumerate(members):
        record = records[member]
        record.owner, verdicts[member] = NONE, NONE
        if record.is_event:
            if owner == NONE or _begins_anew(records[owner], verdicts[owner], record, window):
                owner = member
            elif not record.verdict and verdicts[owner] == NONE:
                _hand_over(records, members[:place], records[owner].serial, record.serial)
                owner = member
            record.owner = records[owner].serial
            for early in members[:place]:
                if records[early].owner == NONE and _meet(record, records[early], window):
                    _attach(records, verdicts, early, owner)
        met = _last_met(records, members[: place + 1], record, window) if record.verdict else NONE
        if met != NONE:
            _attach(records, verdicts, member, met)


@inlined
def _last_met(records: Records, members: Ints, label: Any, window: float) -> int:
    """The owner of the latest event that the label meets, or NONE."""
    serial = owner = NONE
    for member in members:
        if records[member].is_event and _meet(records[member], label, window):
            serial = records[member].owner
    for member in members:
        if records[member].serial == serial:
            owner = member
    return owner


@inlined
def _attach(records: Records, verdicts: Ints, label: int, event: int) -> None:
    """A refused label replaces no other, but it does keep the default away."""
    records[label].owner = records[event].serial
    if records[label].verdict != REFUSED or verdicts[event] == NONE:
        verdicts[event] = label


@inlined
def _meet(event: Any, label: Any, window: float) -> bool:
    return bool(abs(event.at - label.at) <= window or event.undated or label.undated)


@inlined
def _begins_anew(held: Any, verdict: int, event: Any, window: float) -> bool:
    """An event with a label is only a label for the held one, whatever else it carries."""
    if event.at - held.at > window:
        return True
    return bool(verdict != NONE and not event.verdict and event.features != held.features)


@inlined
def _hand_over(records: Records, members: Ints, old: int, new: int) -> None:
    for member in members:
        if records[member].owner == old:
            records[member].owner = new


@inlined
def _tell(
    records: Records, members: Ints, verdicts: Ints, waits: bool, moment: int, steps: Ints, at: int
) -> int:
    """Add a step for each event that the model should now hold otherwise. Returns their end."""
    for member in members:
        event, verdict = records[member], verdicts[member]
        is_owner = event.owner == event.serial
        if not event.is_event or (is_owner and waits and not event.ended):
            continue
        kind = CLEARING if verdict == NONE else records[verdict].verdict
        if kind == LABEL:
            told, label = records[verdict].serial, verdict
        else:
            told = label = SILENCE if is_owner and waits and kind == CLEARING else NOTHING
        if told != event.told:
            event.told = told
            steps[at], steps[at + 1], steps[at + 2] = moment, member, label
            at += 3
    return at


@inlined
def _push_out(records: Records, members: Ints, verdicts: Ints) -> None:
    """The oldest record without effect goes. Else the oldest goes, with all that belongs to it."""
    for member in members:
        record = records[member]
        needed = record.owner == NONE or record.owner == record.serial
        for other in members:
            needed |= verdicts[other] == member
        if not needed:
            record.gone = True
            return
    oldest = records[members[0]]
    oldest.gone = True
    for member in members:
        if oldest.owner != NONE and records[member].owner == oldest.owner:
            records[member].gone = records[member].ended = True


@inlined
def _without_gone(records: Records, members: Ints) -> int:
    size = 0
    for member in members:
        members[size] = member
        size += not records[member].gone
    return size
