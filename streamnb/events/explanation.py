"""An explanation's terms as people read them: the event's own words and values."""

from collections import defaultdict
from heapq import nlargest
from typing import Any

from msgspec import Struct

from streamnb.config import Config
from streamnb.events import values
from streamnb.events.fields import Document, lookup
from streamnb.model.explain import Explanation

_LONGEST_VALUE = 100


class Term(Struct, gc=False):
    feature: str
    value: str | float | bool
    weight: float


def readable(config: Config, document: Document, explanation: Explanation | None) -> list[Term]:
    """The heaviest terms. A repeated word is one term, and so are all the bits of a vector."""
    weights: defaultdict[tuple[str, str | int], float] = defaultdict(float)
    for name, entry, weight in explanation.terms if explanation else ():
        weights[name, 0 if config.features[name].type == "bits" else entry] += weight
    heaviest = nlargest(config.output.explain, weights.items(), key=lambda item: abs(item[1]))
    return [
        Term(*_spell(name, config.features[name].type, entry, lookup(document, name)), weight)
        for (name, entry), weight in heaviest
    ]


def _spell(name: str, kind: str, entry: Any, value: Any) -> tuple[str, str | float | bool]:
    if kind == "number":
        return name, values.number(value) if isinstance(value, str) else value
    if kind == "binary":
        listed = isinstance(values.unpacked(value), list)
        return f"{name}[{entry // 2}]" if listed else name, bool(entry % 2)
    if kind == "category":
        entry = values.scalar(value)
    elif kind == "bits":
        bits = values.unpacked(value)
        entry = bits.strip() if isinstance(bits, str) else "".join(str(int(bit)) for bit in bits)
    return name, entry if len(entry) <= _LONGEST_VALUE else entry[:_LONGEST_VALUE] + "…"
