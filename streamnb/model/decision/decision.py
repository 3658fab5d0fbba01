"""The decision's parts, kept in step with the classes and within their budget."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats, Singles, State
from streamnb.model.bayes.families.family import Family
from streamnb.model.decision import calibration, loop, table
from streamnb.model.decision.blend import FOREST, LINEAR, Blend
from streamnb.model.decision.calibration import BLEND, RECORDS, TEMPERATURES
from streamnb.model.decision.encoder import Encoded, Encoder
from streamnb.model.decision.familiarity import BINS
from streamnb.model.decision.forest import Forest
from streamnb.model.decision.horizon import LEARNED, TICK, Horizon, write_ticks
from streamnb.model.decision.linear import Linear, merge_columns
from streamnb.model.decision.loop import Decided, Inputs
from streamnb.model.decision.memory import Memory, is_full
from streamnb.model.decision.retraction import retract
from streamnb.model.decision.table import MISSING
from streamnb.model.decision.training import Learner, Scratch
from streamnb.model.plan import Block, Plan
from streamnb.model.shape import Shape

_MOST_ROWS = 1 << 21  # of the linear model; rarer features add nothing that can be measured
_NO_TESTS = np.zeros((0, 0), np.float32)


class Prepared(NamedTuple):
    """For a block."""

    inputs: Inputs
    encoded: Encoded
    tests: Singles
    """(rows, columns) For explanations, how often the forest tested each column; else empty."""


class Decision:
    def __init__(
        self,
        families: Mapping[str, Family],
        begun: Mapping[str, int],
        budget: int,
        width: int,
        position: float,
        state: State | None,
    ) -> None:
        """With no `families` it has no views, and naive Bayes always decides."""
        state = state or {}
        self.has_vectors = any(family.shape is Shape.VECTOR for family in families.values())
        # A feature that is begun anew must not find what its namesake has left.
        names = {name: f"{name} {begun[name]}" for name in families}
        shapes = {name: family.shape for name, family in families.items()}
        self.encoder = Encoder(shapes, names, state.get("scales", {}))
        columns = self.encoder.columns
        self.views = [f"{names[n]} {k}" for n, each in families.items() for k in range(each.views)]
        self.views += [FOREST] * bool(columns) + [LINEAR] * bool(families)
        pooled = [f"{names[name]} 1" for name, shape in shapes.items() if shape >= Shape.BAG]
        self._pooled_views = np.array([*map(self.views.index, pooled)], np.int64)
        same = state.get("views", []) == self.views
        self._forest = None
        if columns:
            is_category = self.encoder.layout.shapes != Shape.NUMBER
            self._forest = Forest(columns, is_category, width, state.get("forest"), same)
        learned = state if same else _adapted(state, self.views)
        self._learner = _learner_of(learned, self.views, width, same)
        self._budget = budget
        # The linear model has two thirds. The memory and the forest share the rest.
        self._share = budget // (6 if self._forest else 3)
        self._set_limits(width)
        if budget < state.get("budget", 0):
            self._shrink(position)

    @property
    def size(self) -> int:
        """How many hashed features the linear model holds."""
        return int(self._learner.linear.used[0])

    @property
    def nbytes(self) -> int:
        forest = self._forest.nbytes if self._forest else 0
        return self.size * Linear.row_bytes(self._width) + self._learner.memory.nbytes + forest

    @property
    def temperature(self) -> float:
        return float(TEMPERATURES[calibration.best_temperature(self._learner.records)])

    @property
    def refined(self) -> bool:
        records = self._learner.records
        best = calibration.best_temperature(records)
        return bool(self.views) and bool(calibration.blend_leads(records, best, self.has_vectors))

    def _set_limits(self, width: int) -> None:
        self._width = width
        rows = min(2 * self._budget // 3 // Linear.row_bytes(width), _MOST_ROWS)
        self._limits = max(rows, 1), self._share
        self._evict()

    def _shrink(self, position: float) -> None:
        """Come within a smaller budget at once, and give the room back."""
        memory, tick = self._learner.memory, int(self._learner.horizon.clock[TICK])
        if memory.nbytes > self._share:
            memory.thin(self._width, tick, position, self._share)
        if self._forest and self._forest.nbytes > self._share:
            self._forest.shrink(self._width, tick, position, self._share)
        memory = Memory.of(memory.state(), len(self.views), self._width, same_features=True)
        linear = Linear.of(self._learner.linear.rows(), self.size, self._width)
        self._learner = self._learner._replace(memory=memory, linear=linear)

    def widen(self, width: int) -> None:
        self._set_limits(width)
        horizon, memory, linear, blend, _, _ = self._learner
        self._learner = self._learner._replace(
            horizon=horizon.widened(width),
            memory=memory.widened(width),
            linear=Linear.of(linear.rows(), min(len(linear.keys), 2 * self.size), width),
            blend=blend.widened(width),
        )
        if self._forest:
            self._forest.widen(width)

    def merge(self, source: int, target: int, share: float) -> None:
        """`share` is the source's part in the merged class."""
        horizon, memory, linear, blend, _, _ = self._learner
        horizon.merge(source, target)
        merge_columns(linear.rows()["sums"], source, target, share)
        merge_columns(blend.biases, source, target, share)
        self._learner = self._learner._replace(memory=memory.merged(source, target, share))
        if self._forest:
            self._forest.merge(source, target)

    def prepare(
        self, columns: Mapping[str, Any], plan: Plan, block: Block, priors: Floats
    ) -> Prepared:
        """The block has the families' views, and room for the others. This adds the forest's.

        It may run while `decide` works on an earlier block.
        """
        write_ticks(self._learner.horizon.clock, plan, block.start, block.stop, plan.ticks)
        encoded = self.encoder.encode(columns, plan.wanted, block)
        if not self.views:
            encoded.hashed.ends[:] = encoded.hashed.starts[:-1]
        tests = self._run_forest(self._forest, plan, block, encoded) if self._forest else _NO_TESTS
        inputs = Inputs(priors, encoded.hashed, encoded.fingerprints, self._pooled_views)
        return Prepared(inputs, encoded, tests)

    def _run_forest(self, forest: Forest, plan: Plan, block: Block, encoded: Encoded) -> Singles:
        """The table's hashed features follow it, since their scales come from its rows."""
        rows, slots = block.scores.shape
        tests = np.zeros((rows, len(encoded.cells)), "f4") if len(block.watched) else _NO_TESTS
        start = block.start
        while start < block.stop:
            stop = forest.process(plan, block, start, encoded.cells, encoded.fingerprints, tests)
            self.encoder.add_table(encoded, start - block.start, stop - block.start)
            if forest.is_due:
                forest.renew(slots, plan.ticks[stop - 1], plan.positions[stop], self._share)
                later = np.count_nonzero(plan.signs[stop : block.stop] > 0)
                learned = int(self._learner.horizon.clock[LEARNED] - later)
                table.fit_scales(self.encoder.layout, forest.rows, learned)
            start = stop
        return tests

    def decide(self, plan: Plan, block: Block, prepared: Prepared, terms: Floats) -> Decided:
        rows, slots = block.scores.shape
        out = Decided(
            logits=np.empty((rows, slots)),
            temperatures=np.empty(rows),
            refined=np.zeros(rows, np.bool_),
            familiarities=np.empty(rows),
            blends=np.empty((rows if len(block.watched) else 0, len(self.views))),
            terms=terms,
        )
        self._run(plan, block, prepared.inputs, out)
        if len(prepared.tests):
            _share_forest(plan, block, prepared.encoded, prepared.tests, out)
        return out

    def _run(self, plan: Plan, block: Block, inputs: Inputs, out: Decided) -> None:
        hashed, slots, start = inputs.hashed, block.scores.shape[1], block.start
        scratch = Scratch(
            rows=np.empty(len(hashed.keys), np.int32),
            moved=np.empty(slots + 1, np.int32),
            step=np.empty(slots, np.float32),
            priors=np.empty(slots),
            residuals=np.empty(slots),
            dilutions=np.empty(slots),
            novelties=np.empty(slots),
        )
        while start < block.stop:
            task = plan, block, inputs, out, scratch, start, self._limits
            began, start = start, loop.process(self._learner, *task)
            if start > began and plan.signs[start - 1] < 0:
                retract(self._learner, plan, block, inputs, start - 1, scratch)
            memory = self._learner.memory
            if is_full(memory.tally, self._share):
                memory.thin(slots, plan.ticks[start - 1], plan.positions[start], self._share)
            self._evict()
            if start < block.stop and plan.signs[start] > 0:
                row = start - block.start
                self._make_room(int(hashed.ends[row] - hashed.starts[row]), plan.slots[start])

    def _evict(self) -> None:
        """The quarter of the linear model's rows that have learned least go."""
        if self.size > self._limits[0]:
            numbers = self._learner.linear.keep_strongest(self._limits[0] * 3 // 4)
            self._learner.memory.renumber(numbers)

    def _make_room(self, features: int, label: int) -> None:
        linear, needed = self._learner.linear, self.size + features
        if needed > len(linear.keys):
            capacity = min(2 * needed, self._limits[0] + 2 * features)
            linear = Linear.of(linear.rows(), capacity, self._width)
        memory = self._learner.memory.with_room(features, label)
        self._learner = self._learner._replace(memory=memory, linear=linear)

    def state(self) -> State:
        horizon, memory, linear, blend, records, familiarities = self._learner
        return {
            "views": self.views,
            "budget": self._budget,
            "scales": self.encoder.state(),
            "horizon": horizon.state(),
            "memory": memory.state(),
            "linear": {name: part.copy() for name, part in linear.rows().items()},
            "blend": blend.state(self.views),
            "records": records.copy(),
            "familiarities": familiarities.copy(),
            "forest": self._forest and self._forest.state(),
        }


def _learner_of(state: State, views: list[str], width: int, same_features: bool) -> Learner:
    rows = state.get("linear")
    return Learner(
        Horizon.of(state.get("horizon"), width),
        Memory.of(state.get("memory"), len(views), width, same_features),
        Linear.of(rows, len(rows["keys"]) if rows else 0, width),
        Blend.of(views, state.get("blend"), width),
        state.get("records", np.zeros(RECORDS)),
        state.get("familiarities", np.zeros(BINS, np.float32)),
    )


def _adapted(state: State, views: list[str]) -> State:
    """What still holds of a state that was stored with other views."""
    stored = state.get("views", [])
    if bool(stored) != bool(views):  # the blend has been switched on or off
        state = {name: state[name] for name in ("horizon", "records") if name in state}
        if "records" in state:
            state["records"][BLEND] = state["records"][:BLEND].min()
    elif memory := state.get("memory"):
        memory["views"] = _chosen(memory["views"], stored, views)
        memory["blend_steps"] = np.zeros((len(memory["views"]), 2, len(views)), np.float32)
    return state


def _chosen(views: Singles, stored: list[str], wanted: list[str]) -> Singles:
    """The remembered views in a new order. One that was not there has no opinion."""
    chosen = np.zeros((len(views), len(wanted), views.shape[2]), np.float32)
    for k, name in enumerate(wanted):
        if name in stored:
            chosen[:, k] = views[:, stored.index(name)]
    return chosen


def _share_forest(plan: Plan, block: Block, encoded: Encoded, tests: Singles, out: Decided) -> None:
    """The forest's logits go to the values that its paths tested, each by how often."""
    tests = tests * (encoded.cells != MISSING).T * plan.explained[block.start : block.stop, None]
    rows, columns = tests.nonzero()
    shares = tests[rows, columns] / tests.sum(axis=1)[rows] * out.blends[rows, -2]
    logits = block.views[:, -2][rows][:, block.watched]
    out.terms[encoded.entries[columns, rows], 2] += shares[:, None] * logits
