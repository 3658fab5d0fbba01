"""The label's field, and what there is to say about its classes."""

import difflib
from collections import Counter

from streamnb.errors import Fatal
from streamnb.fields import values as read
from streamnb.files.labels import LabelWatch
from streamnb.files.names import squashed
from streamnb.infer.examples import Labels
from streamnb.infer.fields import Field
from streamnb.infer.refusals import is_dirt
from streamnb.text.normal_form import normalised

_LISTED = 3
_RAREST = 50  # the classes that are checked for slips


def find_label(fields: dict[str, Field], name: str, is_table: bool) -> Field:
    """The field of this name, or the only one that differs from it in case and spacing alone."""
    alike = [field for field in fields.values() if squashed(field.name) == squashed(name)]
    if name in fields or len(alike) == 1:
        return fields.get(name) or alike[0]
    names = {key.casefold(): key for key in fields}
    inner = [key for key in names if name.casefold() in key.split(".")]
    nearest = inner or difflib.get_close_matches(name.casefold(), names, n=1, cutoff=0)
    message = f"The sample has no field {read.shown(name)}"
    message += f"; the nearest is {read.shown(names[nearest[0]])}." if nearest else "."
    if is_table:
        message += " If the file has no header, name its columns with --columns."
    raise Fatal(message)


def read_labels(field: Field) -> Labels:
    labels, refused = field.read(read.label)
    name = read.shown(field.name)
    if not labels or not is_dirt(len(refused), len(labels) + len(refused)):
        example = field.cells[refused[0]] if refused else None
        cause = f"holds {read.shown(example)}" if refused else "is always empty"
        message = f"{name} {cause}, but a label is one short text, number or boolean."
        if isinstance(example, list):
            message += " Keep one in each row, or train a model for each tag."
        raise Fatal(message)
    spellings: dict[str, str] = {}
    labels = {row: spellings.setdefault(normalised(x, False), x) for row, x in labels.items()}
    classes = len(spellings)
    if classes > max(100, len(labels) / 2):
        raise Fatal(
            f"{name} has {classes:,} different values in {len(labels):,} rows, so it is an id, an "
            "amount or free text. Name the field that holds each row's class."
        )
    watch = LabelWatch(set())
    for label in spellings.values():
        watch.see(label)
    return labels


def describe(labels: Labels) -> list[str]:
    """The classes, and then any that look like a slip of the pen."""
    sizes = Counter(labels.values())
    shares = [f"{read.shown(x)} {n / len(labels):.1%}" for x, n in sizes.most_common(_LISTED)]
    listed = ", ".join(shares) + (", …" if len(sizes) > _LISTED else "")
    if len(sizes) == 1:
        return [f"The sample shows only one class, {listed}. A model needs two."]
    notes = [f"{len(sizes):,} classes: {listed}"]
    for label, size in sizes.most_common()[:-_RAREST:-1]:
        common = [other for other, n in sizes.items() if n >= 20 * size and other[-1].isalpha()]
        for meant in difflib.get_close_matches(label, common, n=1, cutoff=0.8):
            notes.append(f"The rare class {read.shown(label)} may mean {read.shown(meant)}.")
    return notes[: 1 + _LISTED]
