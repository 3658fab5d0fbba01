"""Why the winner beat the runner-up: the difference of their log scores, term by term."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from streamnb.model.batch import Batch, Column, Flags, Floats, Ints, Plan, Tokens
from streamnb.model.classes import Classes
from streamnb.model.family import Family
from streamnb.model.ranking import best

_CELLS = 1 << 20  # the most scores held at a time


class Term(NamedTuple):
    feature: str
    entry: str | int
    """The token, or the cell of a flag; 0 for a number."""
    weight: float


class Explanation(NamedTuple):
    terms: list[Term]
    prior: float


def explain(
    families: Mapping[str, Family], classes: Classes, batch: Batch, plan: Plan, rows: Ints
) -> dict[int, Explanation]:
    """Explain rows that have just been scored, while the tables still stand as they did then."""
    if len(rows) == 0 or np.count_nonzero(classes.support) < 2:
        return {}
    rivals, scale = best(plan.scores[rows], classes.ranks, 2), float(plan.scales[rows[0]])
    priors = Plan.to_score(1, len(classes), scale)
    classes.process(priors, 0, 1)
    odds = priors.scores[0, rivals[:, 0]] - priors.scores[0, rivals[:, 1]]
    explanations = [Explanation([], prior) for prior in odds.tolist()]
    for name, family in families.items():
        column, owners = batch.columns[name].take(rows).split()
        for entry, weight in _weigh(family, column, rivals[owners], len(classes), scale):
            explanations[owners[entry]].terms.append(Term(name, _entry(column, entry), weight))
    return dict(zip(rows.tolist(), explanations, strict=True))


def _weigh(
    family: Family, column: Column, rivals: Ints, slots: int, scale: float
) -> Iterator[tuple[int, float]]:
    """Score each entry as if it were a whole event, by the same loop that scored the event."""
    step = _CELLS // slots + 1
    for first in range(0, len(rivals), step):
        entries = np.arange(first, min(first + step, len(rivals)))
        plan = Plan.to_score(len(entries), slots, scale)
        family.process(
            column if len(rivals) <= step else column.take(entries), plan, 0, len(entries)
        )
        pairs: Floats = np.take_along_axis(plan.scores, rivals[entries], axis=1)
        scored = plan.evidence > 0
        yield from zip(
            entries[scored].tolist(), (pairs[:, 0] - pairs[:, 1])[scored].tolist(), strict=True
        )


def _entry(column: Column, entry: int) -> str | int:
    if isinstance(column, Tokens):
        return column.token(entry)
    return int(column.cells[entry]) if isinstance(column, Flags) else 0
