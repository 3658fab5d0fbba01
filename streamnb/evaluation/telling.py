"""What most sets each class apart from the others, read from a model's tables."""

import math
from collections.abc import Callable, Iterator
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from streamnb.config import NumberFeature
from streamnb.model.batch import Floats
from streamnb.model.forgetting import EPOCH as HALF_LIVES_PER_EPOCH
from streamnb.model.gaussian import Gaussian
from streamnb.model.model import Model
from streamnb.model.multinomial import Multinomial
from streamnb.model.token_table import EPOCH, USED
from streamnb.model.vocabulary import spell

MOST = 8
_LEAST_RATIO = 1.2
_LEAST_DISTANCE = 0.1  # between two means, in standard deviations


class Clue(NamedTuple):
    strength: float
    feature: str
    value: str
    detail: str


_Clues = Iterator[tuple[int, Clue]]  # each with the slot of its class


def telling_features(model: Model) -> dict[str, list[Clue]]:
    """The strongest clues to each class that the model holds."""
    classes = model.bayes.classes
    weights = classes.weights(model.bayes.clock.scale)
    sizes = {slot: weights[x] for slot, x in enumerate(classes.labels) if weights.get(x, 0) > 1e-9}
    clues: dict[int, list[Clue]] = {slot: [] for slot in sizes}
    for name in model.bayes.families if len(sizes) > 1 else ():
        for slot, clue in _clues(model, name, sizes):
            clues[slot].append(clue)
    return {classes.labels[slot]: nlargest(MOST, found) for slot, found in clues.items()}


def _clues(model: Model, name: str, sizes: dict[int, float]) -> _Clues:
    family, feature = model.bayes.families[name], model.settings.features[name]
    scale = model.bayes.clock.scale
    if isinstance(family, Gaussian):
        logged = isinstance(feature, NumberFeature) and feature.transform == "log"
        return _numbers(name, family.moments(), logged, sizes)
    if isinstance(family, Multinomial):
        table, used = family.table, family.table.tally[USED]
        units = scale * 2.0 ** (HALF_LIVES_PER_EPOCH * (table.epochs[:used] - table.tally[EPOCH]))
        counts = table.counts[:used] * units[:, None]
        return _counted(name, counts, lambda row: spell(table.keys[row]), sizes)
    cells = family.state()["sums"].sum(axis=2) * scale

    def flag(cell: int) -> str:
        if feature.type == "bits":
            return f"{cell}s"
        return ("no", "yes")[cell % 2] + (f" at [{cell // 2}]" if len(cells) > 2 else "")

    return _counted(name, cells, flag, sizes)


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


def _numbers(name: str, moments: Floats, logged: bool, sizes: dict[int, float]) -> _Clues:
    n, means, m2 = moments.T
    if np.count_nonzero(n) < 2:
        return
    shares = n / n.sum()
    spread = math.sqrt(m2.sum() / n.sum() + shares @ (means - shares @ means) ** 2)
    for slot in sizes:
        rest = np.where(np.arange(len(n)) == slot, 0.0, n)
        pair = np.array([means[slot], rest / rest.sum() @ means])
        distance = (pair[0] - pair[1]) / spread if n[slot] and spread else 0.0
        if abs(distance) >= _LEAST_DISTANCE:
            own, others = np.copysign(np.expm1(np.abs(pair)), pair) if logged else pair
            detail = f"{_rounded(own, 3)} vs {_rounded(others, 3)}"
            yield slot, Clue(abs(distance), name, "higher" if distance > 0 else "lower", detail)


def _rounded(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,.10g}"
