"""The forest: a view of the table's columns together, which is what naive Bayes cannot see.

A row joins a leaf of each tree, and a leaf that is then mixed splits. In turn, each tree is grown
anew from the rows that are kept, which follows a drift with no detector.
"""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Hashes, Ints, Singles, State, grown
from streamnb.compiled.intrinsics import reinterpret
from streamnb.compiled.jit import helper, in_place
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import log
from streamnb.model.bayes.tables.eviction import move_rows
from streamnb.model.decision import sample
from streamnb.model.decision.horizon import HEAVIEST, span_for
from streamnb.model.decision.linear import Rows
from streamnb.model.decision.sample import EXAMPLE, Examples, uniform
from streamnb.model.decision.trees import NODE, Scratch, Trees, descend, grow, remove, renumber
from streamnb.model.plan import Block, Plan

_TREES = 16  # twice as many gain a third of a point, at twice the cost
_ANCESTORS, _BORROWED = 2, 0.7  # a leaf of a row or two borrows this many from the nodes above it
_LEAST_RATIO = 0.1  # no tree can rule a class out
_RETRY_SIZE = 32  # rows: a larger mixed leaf has failed to split before, and tries ever more rarely
_HALF_LIVES = 8.0  # trees need more rows than the replay does, and by then nothing is left of one
_USUAL_SPAN = 16  # examples: the usual weight only has to be right to within a factor of ten
_MOST_ROWS = 20_000  # a tree is then grown in a few milliseconds
_LEAST_INTERVAL = 16  # examples between two regrowths, which bounds their cost for each
_MOST_NEW_NODES = 32  # for one example in one tree

# How many rows are used; how many examples until the next regrowth; the tree whose turn it is; and
# how many regrowths there have been.
_USED, _LEFT, _TURN, _ROUNDS = range(4)


@by_reference
class _Kept(NamedTuple):
    examples: Examples
    weights: Floats
    """(width,) The usual one of each class, lately; 0 until it has had an example."""
    tally: Ints


class Forest:
    def __init__(
        self, columns: list[str], is_category: Bools, width: int, state: State | None, same: bool
    ) -> None:
        """`same` says whether the features are those that `state` was stored with."""
        self._columns, n = columns, _TREES
        examples = sample.examples_of(state and state["examples"], same)
        stored = dict(zip(state["columns"], state["values"], strict=True)) if state else {}
        values = np.array([stored.get(c, np.full(len(examples), np.nan)) for c in columns], "f4")
        nodes = np.zeros((n, 1), NODE)
        nodes["column"] = nodes["link"] = NONE
        self._trees = Trees(
            nodes=state["nodes"].view(NODE)[..., 0] if state else nodes,
            counts=state["counts"] if state else np.zeros((n, 1, width), np.uint16),
            used=state["used"] if state else np.ones(n, np.int64),
            next_rows=state["next_rows"] if state else np.zeros((n, 0), np.int32),
            values=values,
            labels=examples["label"].astype(np.int32),
            is_category=is_category,
            random=state["random"] if state else np.zeros(1, np.uint64),
        )
        weights = state["weights"] if state else np.zeros(width)
        tally = state["tally"] if state else np.array([0, _LEAST_INTERVAL, 0, 0])
        self._kept = _Kept(examples, weights, tally)
        if state and state["columns"] != columns:
            self._regrow(n)

    @property
    def rows(self) -> Singles:
        """(columns, rows)"""
        return self._trees.values[:, : self._kept.tally[_USED]]

    @property
    def nbytes(self) -> int:
        trees = self._trees
        per_row = EXAMPLE.itemsize + 4 * (len(trees.values) + len(trees.used) + 1)
        per_node = NODE.itemsize + 2 * trees.counts.shape[2]
        return int(per_row * self._kept.tally[_USED] + per_node * trees.used.sum())

    @property
    def is_due(self) -> bool:
        return bool(self._kept.tally[_LEFT] <= 0)

    def process(
        self,
        plan: Plan,
        block: Block,
        start: int,
        cells: Hashes,
        fingerprints: Hashes,
        tests: Singles,
    ) -> int:
        """Score and learn from this row on. Returns the block's end, or the row after it fell due.

        `tests` is (rows, columns), or empty. It counts how often the paths tested each column.
        """
        while True:
            task = plan, block, start, cells, fingerprints, tests
            start = _process(self._trees, self._kept, *task, Scratch.of(self._trees))
            if start == block.stop or self.is_due:
                return start
            self._make_room(int(self._trees.used.max()) + _MOST_NEW_NODES)

    def renew(self, classes: int, tick: int, position: float, budget: int) -> None:
        """Thin the rows, and grow the oldest trees anew: all once for each turnover of the rows."""
        tally, n = self._kept.tally, len(self._trees.used)
        examples = self._kept.examples[: tally[_USED]]
        newer = examples["stands_for"][::-1].cumsum()[::-1]
        recent = (newer <= _MOST_ROWS) | (examples["tick"] > tick - span_for(classes))
        recent &= examples["position"] >= position - _HALF_LIVES
        most = min(3 * budget * len(examples) // (4 * self.nbytes), _MOST_ROWS)
        kept = sample.survivors(examples, recent, most, most, int(tally[_ROUNDS]))
        if len(kept) < len(examples):
            self._keep(kept)
        interval = max(len(kept) // n, _LEAST_INTERVAL)
        self._regrow(min(round(n * interval / max(len(kept), 1)), n))
        tally[_LEFT] = interval
        tally[_ROUNDS] += 1

    def shrink(self, classes: int, tick: int, position: float, budget: int) -> None:
        """Come within a smaller budget at once, and give the room back."""
        self.renew(classes, tick, position, budget)
        self._regrow(_TREES)
        self._resize(int(self._trees.used.max()), self._trees.counts.shape[2])

    def _keep(self, kept: Ints) -> None:
        trees, (examples, _, tally) = self._trees, self._kept
        numbers = np.full(tally[_USED], NONE, np.int32)
        numbers[kept] = np.arange(len(kept))
        _drop(trees, numbers, kept, Scratch.of(trees))
        trees.values[:, : len(kept)] = trees.values.take(kept, axis=1)
        trees.labels[: len(kept)] = trees.labels[kept]
        move_rows(kept, np.arange(len(kept)), examples)
        tally[_USED] = len(kept)

    def _regrow(self, count: int) -> None:
        tally = self._kept.tally
        rows = np.flatnonzero(self._trees.labels[: tally[_USED]] != NONE).astype(np.int32)
        self._make_room(2 * len(rows))
        scratch = Scratch.of(self._trees)
        for _ in range(count):
            t = int(tally[_TURN])
            self._trees.used[t] = 1
            grow(self._trees, t, 0, 0, rows.copy(), 2 * len(rows), scratch)
            tally[_TURN] = (t + 1) % len(self._trees.used)

    def _make_room(self, nodes: int) -> None:
        """For this many nodes in a tree, and one more row."""
        trees, used = self._trees, int(self._kept.tally[_USED])
        n, room, width = trees.counts.shape
        if nodes >= room:
            self._resize(3 * nodes // 2 + 1, width)
        if used == len(trees.labels):
            capacity = 3 * used // 2 + _LEAST_INTERVAL
            self._kept = self._kept._replace(examples=grown(self._kept.examples, capacity))
            self._trees = self._trees._replace(
                next_rows=grown(trees.next_rows, n, capacity),
                values=grown(trees.values, len(trees.values), capacity),
                labels=grown(trees.labels, capacity),
            )

    def _resize(self, room: int, width: int) -> None:
        trees = self._trees
        n, used = len(trees.used), trees.used.max()
        nodes, counts = grown(trees.nodes[:, :used], n, room), trees.counts[:, :used]
        self._trees = trees._replace(nodes=nodes, counts=grown(counts, n, room, width))

    def widen(self, width: int) -> None:
        self._resize(self._trees.nodes.shape[1], width)
        self._kept = self._kept._replace(weights=grown(self._kept.weights, width))

    def merge(self, source: int, target: int) -> None:
        for labels in self._trees.labels, self._kept.examples["label"]:
            labels[labels == source] = target
        counts = self._trees.counts
        counts[..., target] += counts[..., source]
        counts[..., source] = 0

    def state(self) -> State:
        """Without what lies beyond each tree's nodes, which is left from its earlier growths."""
        trees, used = self._trees, self._kept.tally[_USED]
        in_use = (np.arange(trees.used.max()) < trees.used[:, None])[..., None]
        return {
            "columns": self._columns,
            "examples": sample.state_of(self._kept.examples[:used]),
            "weights": self._kept.weights.copy(),
            "tally": self._kept.tally.copy(),
            "nodes": trees.nodes[:, : in_use.shape[1], None].view(np.int32) * in_use,
            "counts": trees.counts[:, : in_use.shape[1]] * in_use,
            "used": trees.used.copy(),
            "next_rows": trees.next_rows[:, :used].copy(),
            "values": self.rows.copy(),
            "random": trees.random.copy(),
        }


@in_place
def _drop(trees: Trees, numbers: Rows, kept: Ints, scratch: Scratch) -> None:
    for row in range(len(numbers)):
        if numbers[row] == NONE and trees.labels[row] != NONE:
            remove(trees, row, scratch)
    renumber(trees, numbers, kept, scratch.rows)


@helper
def _write_view(
    trees: Trees, scratch: Scratch, shares: Floats, scores: Floats, view: Singles
) -> None:
    """ln(a class's share of the leaves / its share of all the rows), so that no mix matters."""
    shares[:] = 0.0
    for t in range(len(trees.used)):
        left, depth = 1.0 / len(trees.used), scratch.depths[t]
        top = max(depth - _ANCESTORS, 0)
        for level in range(depth, top - 1, -1):
            at = scratch.paths[t, level]
            size, counts = trees.nodes[t, at]["size"], trees.counts[t, at]
            each = left / (size + _BORROWED if level > top else max(size, 1))
            for c in range(len(shares)):
                shares[c] += each * counts[c]
            left -= each * size
    rows, best = trees.nodes[0, 0]["size"] + 0.5 * len(shares), -np.inf
    for c in range(len(shares)):
        shares[c] = log(shares[c] * rows / (trees.counts[0, 0, c] + 0.5) + _LEAST_RATIO)
    for c in range(len(shares)):
        best = max(best, shares[c] if scores[c] > -np.inf else -np.inf)
    for c in range(len(shares)):
        view[c] = shares[c] - best if scores[c] > -np.inf else 0.0


@helper
def _insert(trees: Trees, row: int, scratch: Scratch) -> None:
    label = trees.labels[row]
    for t in range(len(trees.used)):
        path, depth = scratch.paths[t], int(np.int64(scratch.depths[t]))
        for at in path[: depth + 1]:
            trees.nodes[t, at]["size"] += 1
            trees.counts[t, at, label] += 1
        at = int(np.int64(path[depth]))
        leaf = trees.nodes[t, at]
        trees.next_rows[t, row], leaf["link"] = leaf["link"], row
        mixed = trees.counts[t, at, label] < leaf["size"]
        if mixed and uniform(trees.random) * leaf["size"] < _RETRY_SIZE:
            size, member = 0, row
            while member != NONE:
                scratch.rows[size] = member
                size += trees.labels[member] != NONE
                member = trees.next_rows[t, member]
            grow(trees, t, at, depth, scratch.rows[:size], _MOST_NEW_NODES, scratch)


@helper
def _learn(
    trees: Trees, kept: _Kept, plan: Plan, i: int, fingerprint: np.uint64, scratch: Scratch
) -> None:
    """Rows count alike, so one that is far lighter than usual for its class is left out."""
    label, weight, row = plan.slots[i], plan.weights[i], kept.tally[_USED]
    usual = kept.weights[label] or weight
    kept.weights[label] = usual + (min(weight, HEAVIEST * usual) - usual) / _USUAL_SPAN
    kept.tally[_LEFT] -= 1
    if HEAVIEST**2 * weight * plan.freshness[i] < usual:
        return
    sample.write(kept.examples[row], plan, i, fingerprint)
    kept.tally[_USED] += 1
    trees.labels[row] = label
    for column in range(len(scratch.values)):
        trees.values[column, row] = scratch.values[column]
    _insert(trees, row, scratch)


@in_place
def _process(
    trees: Trees,
    kept: _Kept,
    plan: Plan,
    block: Block,
    start: int,
    cells: Hashes,
    fingerprints: Hashes,
    tests: Singles,
    scratch: Scratch,
) -> int:
    """Returns the row to go on from: the block's end, one that needs room, or a due one."""
    values = scratch.values
    for i in range(start, block.stop):
        row, sign = i - block.start, plan.signs[i]
        if sign > 0:
            crowded = kept.tally[_USED] == len(trees.labels)
            for t in range(len(trees.used)):
                crowded |= trees.used[t] + _MOST_NEW_NODES > trees.nodes.shape[1]
            if crowded:
                return i
        if plan.scored[i]:
            for column in range(len(values)):
                cell = cells[column, row]
                code = np.float32(np.int64((cell ^ cell >> np.uint64(32)) & np.uint64(0xFFFFFF)))
                values[column] = code if trees.is_category[column] else reinterpret(cell)
            descend(trees, scratch)
            view = block.views[row, block.views.shape[1] - 2]
            _write_view(trees, scratch, block.scratch[0], block.scores[row], view)
            for t in range(len(trees.used) if len(tests) else 0):
                for at in scratch.paths[t, : scratch.depths[t]]:
                    tests[row, trees.nodes[t, at]["column"]] += 1
        if sign > 0:
            _learn(trees, kept, plan, i, fingerprints[row], scratch)
            if kept.tally[_LEFT] <= 0:
                return i + 1
        elif sign < 0:
            examples = kept.examples[: kept.tally[_USED]]
            found = sample.find(examples, plan.serials[i], plan.slots[i], fingerprints[row])
            if found != NONE:
                sample.erase(examples[found])
                remove(trees, found, scratch)
    return block.stop
