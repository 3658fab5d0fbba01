"""Fields that give the label away. They were filled in with it, and a new event will lack them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints
from streamnb.infer.choice import Options
from streamnb.infer.examples import Examples
from streamnb.infer.fields import Field, floats_in

_LEFT = 0.03  # the share of the majority baseline's mistakes that a leak may leave
_ENOUGH = 10
_RENAMED = 0.9  # the share of rows that have their class's usual value


class Leak(NamedTuple):
    how: str
    is_sure: bool = True


def find_leak(field: Field, options: Options, examples: Examples) -> Leak | None:
    kind, mistakes = options["type"], len(examples.rows) - examples.sizes.max(initial=0)
    if mistakes < _ENOUGH:
        return None
    if _follows_a_class(np.isin(examples.rows, list(field.cells)), examples):
        return Leak("whether it is filled in tells one class from the rest")
    if kind == "text" and _spells_the_label(field, examples):
        return Leak("it spells out the label")
    if kind == "number":
        numbers = floats_in(field.numbers[0], examples.rows)
        if mistakes >= 5 * _ENOUGH and _splits(numbers, examples):
            return Leak("each class has a range of it to itself")
        return _tells_by_value(np.unique(numbers, return_inverse=True)[1], examples)
    if kind in ("category", "binary"):
        return _tells_by_value(field.codes(examples.rows), examples)
    return None


def _follows_a_class(filled: Bools, examples: Examples) -> bool:
    sizes = examples.sizes
    for side in (filled, ~filled):
        inside = np.bincount(examples.classes[side], minlength=len(sizes))
        label = inside.argmax()
        strays = inside.sum() + sizes[label] - 2 * inside[label]
        smaller = min(sizes[label], sizes.sum() - sizes[label])
        if smaller >= _ENOUGH and strays <= _LEFT * smaller:
            return True
    return False


def _tells_by_value(values: Ints, examples: Examples) -> Leak | None:
    """Guess each label from the rows with the same value. A row is no witness for itself.

    A value for each class is the label by another name. Many for each, as with payees and their
    budgets, are what a good feature looks like too.
    """
    sizes, n = examples.sizes, len(values)
    value, label, counts = examples.crossed(values)
    witnessed = (counts > 1) | (label == sizes.argmax())
    right = _sum_of_maxima(counts * witnessed, value)
    if n - right > _LEFT * (n - sizes.max()):
        return None
    is_renaming = _sum_of_maxima(counts, label) >= _RENAMED * n
    return Leak(f"it alone tells the label of {right / n:.1%} of the rows", is_renaming)


def _sum_of_maxima(counts: Ints, groups: Ints) -> int:
    maxima = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(maxima, groups, counts)
    return int(maxima.sum())


def _spells_the_label(field: Field, examples: Examples) -> bool:
    """By one fixed phrase for each class, or by holding its own label and not the others."""
    labelled = zip(examples.rows.tolist(), examples.labels, strict=True)
    texts = [(field.scalars.get(row, ""), label.casefold()) for row, label in labelled]
    if len(set(texts)) == len({text for text, _ in texts}) == len(examples.names):
        return True
    pairs = [(own, other, text) for (_, other), (text, own) in pairwise(texts) if own != other]
    named = sum(label in text for text, label in texts) >= (1 - _LEFT) * len(texts)
    return named and 2 * sum(o in text and o not in own for own, o, text in pairs) < len(pairs)


def _splits(numbers: Floats, examples: Examples) -> bool:
    order = numbers.argsort()[: np.count_nonzero(numbers == numbers)]  # NaN sorts last
    changes = np.diff(examples.classes[order]) != 0
    apart = bool((np.diff(numbers[order])[changes] > 0).all())
    return apart and changes.sum() == len(examples.names) - 1 and len(order) > len(numbers) / 2
