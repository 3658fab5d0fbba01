"""The refinement's state, kept within its budget."""

import zlib
from collections.abc import Mapping

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import Floats, State
from streamnb.model.bayes.families.family import Family
from streamnb.model.decision import learner, pair_cues
from streamnb.model.decision.cue_table import CueTable
from streamnb.model.decision.cues import Cues, Source
from streamnb.model.decision.label_order import Order
from streamnb.model.decision.learner import TEXT_VIEWS, Blend, Inputs, Refined, Spare
from streamnb.model.decision.pair_cues import Offers
from streamnb.model.plan import Block, Plan

_MOST_CUES = 1 << 21
_MEMORY = 4  # numbers for each feature
# The blend's first weights. Many views start lower, since they will mostly repeat one another.
_FIRST_VIEW_WEIGHT, _FIRST_WEIGHTS = 0.7, {"prior": 1.0, "linear": 0.3}


class Refinement:
    """When its table is full, the quarter of the cues that have learned least go."""

    def __init__(
        self,
        families: Mapping[str, Family],
        begun: Mapping[str, int],
        budget: int,
        width: int,
        state: State | None,
    ) -> None:
        self._families, self._budget = families, budget
        # A feature that is begun anew must not find what its namesake has left.
        names = {name: f"{name} {begun[name]}" for name in families}
        self._salts = {name: zlib.crc32(own.encode()) << 16 for name, own in names.items()}
        views = [f"{names[n]} {k}" for n, family in families.items() for k in range(family.views)]
        view_weight = _FIRST_VIEW_WEIGHT * min(TEXT_VIEWS / len(views), 1) ** 0.75
        first = dict.fromkeys(views, view_weight) | _FIRST_WEIGHTS
        self._parts, stored = list(first), state["blend"] if state else {}
        blend = np.array([stored.get(part, (w, 0.0, 0.0)) for part, w in first.items()])
        weights, energies, means = blend.T.copy()
        self._blend = Blend(weights, energies, means, state["usual"] if state else np.zeros(2))
        self._names, stored = names, state["memories"] if state else {}
        self._memories = {n: stored.get(own, np.zeros(_MEMORY)) for n, own in names.items()}
        pairing = [name for name, family in families.items() if family.pairs]
        self._lanes = {name: lane for lane, name in enumerate(pairing)}
        self._pairs = pair_cues.partners([self._salts[name] for name in pairing])
        rows = state["cues"] if state else CueTable.no_rows()
        self._table = CueTable.of(rows, len(rows["keys"]), width)
        self._resize(self.size, width)

    @property
    def size(self) -> int:
        return int(self._table.used[0])

    @property
    def nbytes(self) -> int:
        return self.size * CueTable.row_bytes(self._table.weights.shape[1])

    def widen(self, width: int) -> None:
        self._resize(len(self._table.keys), width)

    def _limit(self, width: int) -> int:
        return max(min(self._budget // CueTable.row_bytes(width), _MOST_CUES), 1)

    def _resize(self, capacity: int, width: int) -> None:
        capacity = min(capacity, self._limit(width))
        if (capacity, width) != self._table.weights.shape:
            self._table.keep_strongest(capacity)
            self._table = CueTable.of(self._table.rows(), capacity, width)

    def merge(self, source: int, target: int, share: float) -> None:
        """`share` is the source's part in the merged class."""
        weights = self._table.rows()["weights"]
        weights[:, target] += share * (weights[:, source] - weights[:, target])
        weights[:, source] = 0

    def process(
        self,
        columns: Mapping[str, Column],
        plan: Plan,
        block: Block,
        inputs: Inputs,
        order: Order,
        terms: Floats,
    ) -> Refined:
        rows, slots = block.scores.shape
        explained = len(block.watched) > 0
        cues = self._cues(columns, plan, block, order)
        blends = np.empty((rows * explained, len(self._parts)))
        out = Refined(np.empty((rows, slots)), np.full(rows, np.nan), blends, terms)
        spare = Spare.of(len(cues.keys), slots)
        start, cleared = block.start, False
        while True:
            task = plan, block, inputs, cues, order, out, spare
            start = learner.process(self._table, self._blend, *task, start, cleared)
            if start == block.stop:
                return out
            row = start - block.start
            self._make_room(int(cues.ends[row] - cues.starts[row]))
            cleared = True

    def _cues(self, columns: Mapping[str, Column], plan: Plan, block: Block, order: Order) -> Cues:
        rows, explained = len(block.scores), len(block.watched) > 0
        given = [(name, family) for name, family in self._families.items() if name in columns]
        room = np.full(rows, pair_cues.room(self._pairs))
        for name, family in given:
            room += family.room_for_cues(columns[name], block)
        cues = Cues.with_room(room, explained)
        offers = Offers.none(len(self._lanes) + 1, rows)  # the last lane is read by no pair
        span, entries, offset = (block.start, plan.scored, order.trained), 0, 0
        for name, family in given:
            if explained:
                bounds = columns[name].bounds
                offset = entries - int(bounds[block.start])
                entries += int(bounds[block.stop] - bounds[block.start])
            lane = self._lanes.get(name, -1)
            own = offers.cells[lane], offers.scores[lane], offers.entries[lane]
            source = Source(self._salts[name], *span, *own, offset, self._memories[name])
            family.add_cues(columns[name], cues, source)
        pair_cues.add(self._pairs, offers, cues)
        return cues

    def _make_room(self, cues: int) -> None:
        needed, width = self.size + cues, self._table.weights.shape[1]
        if needed > self._limit(width):
            self._table.keep_strongest(self._limit(width) * 3 // 4)
        self._resize(2 * needed + 4000, width)

    def state(self) -> State:
        parts = np.column_stack([self._blend.weights, self._blend.energies, self._blend.means])
        return {
            "blend": dict(zip(self._parts, parts.tolist(), strict=True)),
            "memories": {self._names[n]: own.copy() for n, own in self._memories.items()},
            "usual": self._blend.usual.copy(),
            "cues": {name: part.copy() for name, part in self._table.rows().items()},
        }
