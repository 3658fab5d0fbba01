"""A running service's newest verdicts, summed up as an evaluation sums up a file."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Singles
from streamnb.evaluation.scorecard import Scorecard
from streamnb.evaluation.wording import Result
from streamnb.model.model import Model
from streamnb.model.quality import Verdicts

_Example = tuple[str, float, str]
"""What two services both know of an example: its tenant, its event's time and its class."""


class Kept(NamedTuple):
    """The verdicts that one model has kept."""

    tenant: str
    labels: list[str]
    verdicts: Verdicts
    cut_at: float | None
    """The time of the oldest, if older ones were dropped. Some of those may have shared it."""

    @staticmethod
    def of(model: Model, tenant: str) -> "Kept":
        """Those without a time are from files or from an earlier format, and are left out."""
        verdicts = model.quality.verdicts()
        verdicts = verdicts.take(np.flatnonzero(~np.isnan(verdicts.times)))
        whole = model.quality.keeps_all or len(verdicts.times) == 0
        return Kept(tenant, model.classes.labels, verdicts, None if whole else verdicts.times[0])

    def only(self, rows: Sequence[int]) -> "Kept":
        return self._replace(verdicts=self.verdicts.take(np.array(rows, np.int64)))


def live_result(name: str, models: Sequence[Kept]) -> Result | None:
    """None without any verdict."""
    if not any(len(kept.verdicts.times) for kept in models):
        return None
    labels, verdicts = _pooled(models)
    scorecard = Scorecard()
    scorecard.add(verdicts, len(labels), _two_classes(verdicts) if len(labels) == 2 else None)
    about = {
        "name": name,
        "period": [_written(time) for time in (verdicts.times[0], verdicts.times[-1])],
        "in_time_order": True,
        "sorted_by_class": False,
    }
    return scorecard.report(labels) | about


def on_the_same_labels(
    first: Sequence[Kept], second: Sequence[Kept], class_of: Callable[[str], str]
) -> tuple[list[Kept], list[Kept]]:
    """The verdicts on examples that both hold. `class_of` gives one name to a class of both.

    Where several examples share a time and a class, both must hold equally many, or they could be
    different ones. A confirmed prediction is each service's own, so it is no common label.
    """
    sides = [[_checked(kept) for kept in side] for side in (first, second)]
    examples = [[_examples(kept, class_of) for kept in side] for side in sides]
    ours, theirs = (Counter(each for own in side for each in own) for side in examples)
    cut = {(kept.tenant, kept.cut_at) for kept in (*first, *second)}
    common = {each for each, n in ours.items() if theirs[each] == n and each[:2] not in cut}

    def shared(kept: Kept, own: list[_Example]) -> Kept:
        return kept.only([row for row, each in enumerate(own) if each in common])

    return list(map(shared, sides[0], examples[0])), list(map(shared, sides[1], examples[1]))


def _checked(kept: Kept) -> Kept:
    return kept.only(np.flatnonzero(~kept.verdicts.confirmed).tolist())


def _examples(kept: Kept, class_of: Callable[[str], str]) -> list[_Example]:
    classes = list(map(class_of, kept.labels))
    rows = zip(kept.verdicts.times.tolist(), kept.verdicts.actual.tolist(), strict=True)
    return [(kept.tenant, time, classes[slot]) for time, slot in rows]


def _pooled(models: Iterable[Kept]) -> tuple[list[str], Verdicts]:
    """All the verdicts in order of time, with one slot for each label."""
    slots: dict[str, int] = {}
    parts = []
    for _, labels, own, _ in models:
        common = [slots.setdefault(label, len(slots)) for label in labels]
        parts.append(own.renumbered(np.array(common, np.int64)))
    verdicts = Verdicts.chained(parts)
    return list(slots), verdicts.take(verdicts.times.argsort(kind="stable"))


def _two_classes(verdicts: Verdicts) -> Singles:
    """(n, 2) The log probabilities that were given. With two classes, the loss tells both."""
    own = -np.nan_to_num(verdicts.losses)
    with np.errstate(divide="ignore"):
        other = np.log(-np.expm1(own))
    logs: Singles = np.where(verdicts.actual[:, None] == [0, 1], own[:, None], other[:, None])
    return logs


def _written(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
