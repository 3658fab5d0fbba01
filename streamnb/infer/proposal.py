"""From a sample to a decision on each of its fields."""

import re
from dataclasses import dataclass

from streamnb.display import visible
from streamnb.errors import Fatal
from streamnb.events import values as read
from streamnb.infer.choice import Choice
from streamnb.infer.fields import Field, find_fields
from streamnb.infer.identifiers import ID_WORDS
from streamnb.infer.kinds import choose
from streamnb.infer.label import find_label, read_labels
from streamnb.infer.leaks import Labels, find_leak
from streamnb.infer.sample import Sample
from streamnb.infer.trial import try_rivals

# The keys that the reader of tables makes up, and that a config therefore cannot name.
_UNNAMED = re.compile(r"column \d+")
_REPEATED = re.compile(r"(.+) \(column \d+\)", re.DOTALL)


@dataclass
class Proposal:
    choices: dict[str, Choice]
    events: dict[str, str]
    labels: Labels
    late_labels: bool
    """Whether some rows are only an id and a label."""


def propose(sample: Sample, label: str) -> Proposal:
    fields = find_fields(sample.documents)
    unusable = _unusable(list(fields), sample.is_table)
    target = fields.pop(find_label(fields, label, sample.is_table).name)
    if target.name in unusable:
        raise Fatal(f"{read.shown(target.name)} cannot be the label: {unusable[target.name].why}.")
    labels = read_labels(target)
    choices = {
        name: unusable.get(name) or choose(field, sample.read, sample.is_table)
        for name, field in fields.items()
    }
    featured = {row for n, c in choices.items() if c.options and c.used for row in fields[n].cells}
    if not featured:
        reasons = [f"{visible(name)}: {choice.why}" for name, choice in choices.items()]
        raise Fatal("\n".join(["No field but the label could be a feature.", *reasons[:20]]))
    events = {"label": target.name} | _roles(fields, choices)
    ids = fields[events["id"]].scalars if events.get("id") in fields else {}
    late = _late_labels(ids, labels, featured)
    examples = {row: label for row, label in (labels | late).items() if row in featured}
    _drop_leaks(fields, choices, examples)
    try_rivals(choices, sample.documents, examples)
    return Proposal(choices, events, labels, bool(late))


def _unusable(names: list[str], is_table: bool) -> dict[str, Choice]:
    reasons = {"": "it has no name"}
    for name in names if is_table else ():
        if _UNNAMED.fullmatch(name):
            reasons[name] = "it has no name in the header"
        elif (match := _REPEATED.fullmatch(name)) and match[1] in names:
            reasons[name] = reasons[match[1]] = "two columns have this name; rename one"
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
        roles["id"] = "no_id"  # `id` is read by default, and this one would be refused
    return roles


def _late_labels(ids: dict[int, str], labels: Labels, featured: set[int]) -> Labels:
    """The labels that came in rows of their own, by the row of their event."""
    late = {ids[row]: x for row, x in labels.items() if row in ids and row not in featured}
    return {row: late[id] for row, id in ids.items() if id in late and row in featured}


def _drop_leaks(fields: dict[str, Field], choices: dict[str, Choice], labels: Labels) -> None:
    """Where that would leave no feature, or no text, the task may just be easy: only warn."""
    features = {name: c.options for name, c in choices.items() if c.options and c.used}
    leaks = {n: how for n, f in features.items() if (how := find_leak(fields[n], f, labels))}
    remaining = {options["type"] for name, options in features.items() if name not in leaks}
    for name, how in leaks.items():
        choice = choices[name]
        if remaining and (features[name]["type"] != "text" or "text" in remaining):
            choice.used, choice.why = False, f"gives the label away: {how}"
        else:
            choice.why += f"; make sure that it is known before the label, since {how}"
