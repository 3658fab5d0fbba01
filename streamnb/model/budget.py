"""How `max_memory` is shared among the tables."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from streamnb.model.bayes.families.family import Family


class Budget(NamedTuple):
    each: dict[str | None, int]
    """Bytes for one feature, by what its tables grow with."""
    decision: int


def share(max_memory: int, families: Iterable[Family]) -> Budget:
    """The counts get the same with and without the blend, so it cannot change a log score."""
    kinds = Counter(family.grows_with for family in families)
    decision = max_memory // 9
    tokens = positions = max_memory - decision
    if kinds["tokens"] and kinds["positions"]:
        positions = decision // 2
        decision -= positions
    if not kinds["tokens"] and not kinds["positions"]:
        decision = max_memory
    each: dict[str | None, int] = {
        "tokens": tokens // max(kinds["tokens"], 1),
        "positions": positions // max(kinds["positions"], 1),
        None: 0,
    }
    return Budget(each, decision)
