"""What most sets each class apart from the others, read from a model's tables."""

import math
from collections.abc import Callable, Iterator, Mapping
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.features import Feature
from streamnb.features.number import NumberFeature
from streamnb.model.bayes.families.family import Counts, Moments
from streamnb.model.model import Model

MOST = 8
_LEAST_RATIO = 1.2
_LEAST_DISTANCE = 0.1  # between two means, in standard deviations


class Clue(NamedTuple):
    strength: float
    feature: str
    value: str
    detail: str


_Clues = Iterator[tuple[int, Clue]]  # each with the slot of its class


def clues_to_classes(model: Model, features: Mapping[str, Feature]) -> dict[str, list[Clue]]:
    """The strongest clues to each class that the model holds."""
    labels, weights = model.classes.labels, model.class_weights()
    sizes = {slot: weights[x] for slot, x in enumerate(labels) if weights.get(x, 0) > 1e-9}
    clues: dict[int, list[Clue]] = {slot: [] for slot in sizes}
    for name, feature in features.items() if len(sizes) > 1 else ():
        match model.summary(name), feature:
            case Counts(counts, spell), _:
                found = _counted(name, counts, spell, sizes)
            case Moments() as moments, NumberFeature() as number:
                found = _numbers(name, moments, number, sizes)
            case _:  # no single number of a vector means anything to a reader
                continue
        for slot, clue in found:
            clues[slot].append(clue)
    return {labels[slot]: nlargest(MOST, own) for slot, own in clues.items()}


def _counted(
    name: str, counts: Floats, value: Callable[[int], str], sizes: dict[int, float]
) -> _Clues:
    """Values that are common in a class, and more so than elsewhere. `counts` is (value, class)."""
    everywhere = counts.sum(axis=1)
    total = everywhere.sum()
    for slot, size in sizes.items():
        rows = np.flatnonzero(counts[:, slot] > 1e-9)
        own, own_total = counts[rows, slot], counts[:, slot].sum()
        # One more occurrence on each side, at the overall rate, keeps a rare value's ratio modest.
        spacing = total / everywhere[rows]
        elsewhere = (everywhere[rows] - own + 1) / (total - own_total + spacing)
        ratios = (own + 1) / (own_total + spacing) / elsewhere
        strengths = np.sqrt(np.minimum(own / size, 1)) * np.log(ratios)
        for i in np.argsort(-strengths, kind="stable")[:MOST]:
            if ratios[i] >= _LEAST_RATIO:
                yield slot, Clue(strengths[i], name, value(rows[i]), f"×{_rounded(ratios[i], 2)}")


def _numbers(
    name: str, moments: Moments, feature: NumberFeature, sizes: dict[int, float]
) -> _Clues:
    n, means, m2 = moments
    if np.count_nonzero(n) < 2:
        return
    shares = n / n.sum()
    spread = math.sqrt(m2.sum() / n.sum() + shares @ (means - shares @ means) ** 2)
    for slot in sizes:
        rest = np.where(np.arange(len(n)) == slot, 0.0, n)
        pair = np.array([means[slot], rest / rest.sum() @ means])
        distance = (pair[0] - pair[1]) / spread if n[slot] and spread else 0.0
        if abs(distance) >= _LEAST_DISTANCE:
            own, others = feature.in_own_units(pair)
            detail = f"{_rounded(own, 3)} vs {_rounded(others, 3)}"
            yield slot, Clue(abs(distance), name, "higher" if distance > 0 else "lower", detail)


def _rounded(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,.10g}"
