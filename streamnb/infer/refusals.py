"""A value that its type cannot read makes its whole row a dead letter. When that may be borne."""

from collections import Counter

from streamnb.fields.values import shown
from streamnb.infer.examples import Labels
from streamnb.infer.fields import Field

_DIRT = 0.02


def is_dirt(refused: int, total: int) -> bool:
    """Whether so few values were refused that they are slips, and not another type."""
    return refused <= _DIRT * total or (refused == 1 and total >= 10)


def is_bearable(field: Field, refused: list[int], labels: Labels) -> bool:
    """Only if `category`, which refuses no single value, could learn nothing from the field.

    Even then, the refused rows must be a negligible part of every class.
    """
    if not refused:
        return True
    if field.repeats or not is_dirt(len(refused), len(field.cells)):
        return False
    return spares_each_class(refused, labels)


def spares_each_class(refused: list[int], labels: Labels) -> bool:
    sizes = Counter(labels.values())
    lost = Counter(labels[row] for row in refused if row in labels)
    return all(is_dirt(count, sizes[label]) for label, count in lost.items())


def note(field: Field, refused: list[int]) -> str:
    if not refused:
        return ""
    count = "1 row" if len(refused) == 1 else f"{len(refused):,} rows"
    return f"; {count} would be refused, for a value such as {shown(field.cells[refused[0]])}"
