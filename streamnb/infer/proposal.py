"""From a sample to a decision on each of its fields."""

import re
from collections import Counter
from dataclasses import dataclass

from streamnb.display import visible
from streamnb.errors import Fatal
from streamnb.fields import values as read
from streamnb.infer.changes import column_of, open_changes
from streamnb.infer.choice import TEXT, Choice
from streamnb.infer.drift import find_half_life
from streamnb.infer.examples import Examples, Labels
from streamnb.infer.fields import Field, field_of, find_fields
from streamnb.infer.identifiers import ID_WORDS
from streamnb.infer.kinds import choose
from streamnb.infer.label import find_label, read_labels
from streamnb.infer.leaks import find_leak
from streamnb.infer.ranking import most_telling
from streamnb.infer.rivals import features_of, try_rivals
from streamnb.infer.sample import Sample
from streamnb.pipeline.engine import gc_paused

# A key that the reader of tables makes up, and that a config therefore cannot name.
_UNNAMED = re.compile(r"column \d+")
_MOST_TRIED = 20


@dataclass
class Proposal:
    choices: dict[str, Choice]
    events: dict[str, str | list[str]]
    labels: dict[str, Labels]
    """By label field."""
    late_labels: bool
    """Whether labels come apart from their events, to be joined by id."""
    half_life: int | None
    tenants: int


@gc_paused()
def propose(sample: Sample, label: list[str], tenant: str | None = None) -> Proposal:
    """Trials, which choose between readings of a field, go by the first label field."""
    changes = open_changes(sample.documents)
    documents, updates = changes or (sample.documents, [])
    fields = find_fields(documents)
    unusable = _unusable(list(fields), sample.is_table)
    candidates = find_fields(updates) | fields

    def take_out(given: str, role: str) -> str:
        name = find_label(candidates, column_of(given) if changes else given, sample.is_table).name
        if name in unusable:
            raise Fatal(f"{read.shown(name)} cannot be the {role}: {unusable[name].why}.")
        fields.pop(name, None)
        return name

    rows = documents + updates
    targets = list(dict.fromkeys(take_out(name, "label") for name in label))
    given = {target: read_labels(field_of(rows, target)) for target in targets}
    events: dict[str, str | list[str]] = {"label": targets if len(targets) > 1 else targets[0]}
    tenants: dict[int, str] = {}
    if tenant is not None:
        events["tenant"] = tenant = take_out(tenant, "tenant")
        tenants = _read_tenants(field_of(rows, tenant), targets)
    first = given[targets[0]]
    choices = {
        name: unusable.get(name) or choose(f, sample, first, tenants) for name, f in fields.items()
    }
    featured = _featured(fields, choices)
    roles = _roles(fields, choices)
    ids = field_of(rows, roles["id"]).scalars if "id" in roles else {}
    ids = {row: f"{tenants.get(row)}\0{id}" for row, id in ids.items()}
    described, finals, any_late = {}, [], False
    for target, labels in given.items():
        late = _late_labels(ids, labels, featured)
        final = {row: label for row, label in (labels | late).items() if row in featured}
        _bar_times_of_labels(fields, choices, labels.keys() - featured if late else set())
        _drop_leaks(fields, choices, Examples.of(final))
        described[target] = final if late and sample.is_whole else labels
        finals.append(final)
        any_late |= bool(late)
    examples, half_life = Examples.of(_of_largest_tenant(finals[0], tenants)), None
    if len(examples.names) > 1:
        entrants = _entrants(fields, choices, examples)
        try_rivals(fields, entrants, examples)
        time = fields[roles["time"]] if "time" in roles else None
        share = sample.kept / sample.read
        half_life = find_half_life(fields, features_of(entrants), examples, time, share)
    events |= roles
    if changes:
        events.pop("time", None)  # a change has its own, by which a label is seen to be late
        events["envelope"] = "debezium"
    late_labels = any_late or bool(changes and ids)
    return Proposal(choices, events, described, late_labels, half_life, len(set(tenants.values())))


def _read_tenants(field: Field, targets: list[str]) -> dict[int, str]:
    if field.name in targets:
        raise Fatal(f"{read.shown(field.name)} is a label, so it cannot be the tenant too.")
    tenants, refused = field.read(read.identifier)
    if len(refused) >= len(tenants):
        raise Fatal(f"{read.shown(field.name)} must hold one short text or number in each row.")
    return tenants


def _of_largest_tenant(labels: Labels, tenants: dict[int, str]) -> Labels:
    """One model learns from one tenant, so a trial on a mix of them would mislead."""
    sizes = Counter(map(tenants.get, labels))
    largest = max(sizes, key=sizes.__getitem__, default=None)
    return {row: label for row, label in labels.items() if tenants.get(row) == largest}


def _featured(fields: dict[str, Field], choices: dict[str, Choice]) -> set[int]:
    """The rows that have a feature."""
    rows = set[int]().union(*(fields[name].cells for name, c in choices.items() if c.feature))
    if not rows:
        reasons = [f"{visible(name)}: {choice.why}" for name, choice in choices.items()]
        raise Fatal("\n".join(["No field but the label could be a feature.", *reasons[:20]]))
    return rows


def _entrants(
    fields: dict[str, Field], choices: dict[str, Choice], examples: Examples
) -> dict[str, Choice]:
    """The fields that take part in trials. They are few, so a wide table costs no more."""
    telling = most_telling(fields, features_of(choices), examples, _MOST_TRIED)
    optional = [name for name, choice in choices.items() if choice.rivals and not choice.used]
    names = telling.union(optional[:_MOST_TRIED])
    return {name: choice for name, choice in choices.items() if name in names}


def _unusable(names: list[str], is_table: bool) -> dict[str, Choice]:
    reasons = {"": "it has no name"}
    for name in names if is_table else ():
        if _UNNAMED.fullmatch(name):
            reasons[name] = "it has no name in the header"
    return {name: Choice(why) for name, why in reasons.items()}


def _roles(fields: dict[str, Field], choices: dict[str, Choice]) -> dict[str, str]:
    """The id and the time. Of several, a fitting name wins, then the fullest, then the first."""

    def merit(field: Field) -> tuple[bool, bool, int]:
        fitting = field.words[-1] in ID_WORDS or "created" in field.words
        return field.name.lower() == "id", fitting, len(field.cells)

    roles = {}
    for role in ("id", "time"):
        if candidates := [fields[name] for name, c in choices.items() if c.role == role]:
            roles[role] = max(candidates, key=merit).name
    if "id" not in roles and "id" in fields and fields["id"].cells:
        roles["id"] = "no_id"  # `id` is read by default, and this one names no event
    return roles


def _late_labels(ids: dict[int, str], labels: Labels, featured: set[int]) -> Labels:
    """The labels that came in rows of their own, by the row of their event."""
    late = {ids[row]: x for row, x in labels.items() if row in ids and row not in featured}
    return {row: late[id] for row, id in ids.items() if id in late and row in featured}


def _bar_times_of_labels(
    fields: dict[str, Field], choices: dict[str, Choice], label_rows: set[int]
) -> None:
    """As a feature, a time that late labels have too would make events of them."""
    for name, choice in choices.items():
        if choice.role == "time" and not label_rows.isdisjoint(fields[name].cells):
            choice.options, choice.rivals = None, {}


def _drop_leaks(fields: dict[str, Field], choices: dict[str, Choice], examples: Examples) -> None:
    """Where that would leave no feature, or no text, the task may just be easy: only warn."""
    readings = {n: c.options for n, c in choices.items() if c.options and (c.used or c.rivals)}
    leaks = {n: leak for n, f in readings.items() if (leak := find_leak(fields[n], f, examples))}
    sure = {name for name, leak in leaks.items() if leak.is_sure}
    remaining = {f["type"] for n, f in readings.items() if choices[n].used and n not in sure}
    for name, leak in leaks.items():
        choice = choices[name]
        is_needed = not remaining or (readings[name] == TEXT and "text" not in remaining)
        if leak.is_sure and not is_needed:
            choice.used, choice.rivals, choice.why = False, {}, f"gives the label away: {leak.how}"
        else:
            choice.why += f"; make sure that it is known before the label, since {leak.how}"
