"""Fields that give the label away. They were filled in with it, and a new event will lack them."""

from collections import Counter, defaultdict
from itertools import pairwise

from streamnb.events import values as read
from streamnb.infer.choice import Options
from streamnb.infer.fields import Field

Labels = dict[int, str]

_LEFT = 0.03  # the share of the majority baseline's mistakes that a leak may leave
_ENOUGH = 10


def find_leak(field: Field, options: Options, labels: Labels) -> str | None:
    """How the field gives the label away, if it does."""
    sizes = Counter(labels.values())
    mistakes = len(labels) - max(sizes.values(), default=0)
    if mistakes < _ENOUGH:
        return None
    if _follows_a_class(field, labels, sizes):
        return "whether it is filled in tells one class from the rest"
    if options["type"] == "text" and _spells_the_label(field, labels, len(sizes)):
        return "it spells out the label"
    if options["type"] in ("category", "binary", "number"):
        left = _mistakes_by_value(field, labels, sizes.most_common(1)[0][0])
        if left <= _LEFT * mistakes:
            return f"it alone tells the label of {1 - left / len(labels):.1%} of the rows"
    if options["type"] == "number" and mistakes >= 5 * _ENOUGH and _splits(field, labels):
        return "each class has a range of it to itself"
    return None


def _follows_a_class(field: Field, labels: Labels, sizes: Counter[str]) -> bool:
    filled = Counter(labels[row] for row in field.cells if row in labels)
    for side in (filled, sizes - filled):
        for label, inside in side.most_common(1):
            strays = side.total() - inside + sizes[label] - inside
            smaller = min(sizes[label], len(labels) - sizes[label])
            if smaller >= _ENOUGH and strays <= _LEFT * smaller:
                return True
    return False


def _mistakes_by_value(field: Field, labels: Labels, majority: str) -> int:
    """Guess each label from the rows with the same value. A row is no witness for itself."""
    groups: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for row, label in labels.items():
        groups[field.scalars.get(row)][label] += 1
    right = 0
    for group in groups.values():
        most = max(group.values())
        right += most if most > 1 else group[majority]
    return len(labels) - right


def _spells_the_label(field: Field, labels: Labels, classes: int) -> bool:
    """By one fixed phrase for each class, or by holding its own label and not the others."""
    texts = [(field.scalars.get(row, ""), label.casefold()) for row, label in labels.items()]
    if len(set(texts)) == len({text for text, _ in texts}) == classes:
        return True
    pairs = [(own, other, text) for (_, other), (text, own) in pairwise(texts) if own != other]
    named = sum(label in text for text, label in texts) >= (1 - _LEFT) * len(texts)
    return named and 2 * sum(o in text and o not in own for own, o, text in pairs) < len(pairs)


def _splits(field: Field, labels: Labels) -> bool:
    numbers = field.read(read.number)[0]
    rows = sorted(numbers.keys() & labels.keys(), key=numbers.__getitem__)
    changes = [(a, b) for a, b in pairwise(rows) if labels[a] != labels[b]]
    apart = all(numbers[a] < numbers[b] for a, b in changes)
    return apart and len(changes) == len(set(labels.values())) - 1 and len(rows) > len(labels) / 2
