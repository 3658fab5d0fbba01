"""The memory: each class's examples in the horizon, as they looked when they were first scored."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles, State, bounds_of, grown
from streamnb.compiled.intrinsics import prefetch
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.bayes.tables.eviction import move_rows
from streamnb.model.decision import sample
from streamnb.model.decision.calibration import LOSSES
from streamnb.model.decision.horizon import is_one_sided, span_for
from streamnb.model.decision.linear import CACHE_LINE, Rows, merge_columns
from streamnb.model.decision.sample import Examples, below, uniform

_MOST, _PER_CLASS = 20_000, 4096  # further examples would hardly change what is visited
_HALF_LIVES = 3.0  # by then an example has lost seven eighths of its weight
_LEAST_GROWTH = 128  # examples between two thinnings, which bounds their cost for each

REPLAYS = 2
"""For each new example. A third gains little, and costs as much as each of these."""
VISITS = 1 + REPLAYS
"""The steps of a turn: the first, and the replays."""

USED, _DUE, SEEN, _BYTES = range(4)
_BY_CLASS = "views", "steps", "bias_steps"
_BY_EXAMPLE = (
    *_BY_CLASS,
    "squares",
    "stepped",
    "visited",
    "blend_steps",
    "losses",
    "claimed",
    "bins",
)


@by_reference
class Memory(NamedTuple):
    examples: Examples
    views: Singles
    """(capacity, views, width) They are out of sample, so the blend can learn from them later. The
    last is minus infinity for a class that held nothing then."""
    steps: Singles
    """(capacity, 1 + VISITS, width) The example's part in the linear model's sums, and then what
    each step of its turn added."""
    squares: Singles
    """(capacity, 1 + VISITS) The same for the sums of squares."""
    stepped: Floats
    """(capacity, 1 + VISITS) The forgetting clock's position at which each of those stands."""
    visited: Rows
    """(capacity, VISITS) The examples that took those steps, or NONE."""
    blend_steps: Singles
    """(capacity, 2, views) What its turn added to the blend's weights, and to their squares."""
    bias_steps: Singles
    """(capacity, 2, width) The same for the biases."""
    losses: Singles
    """(capacity, LOSSES) Its part in the calibration."""
    claimed: Singles
    """How far its class, as a newcomer, claimed its probability before the blend."""
    bins: Rows
    """Its place in the histogram of familiarity."""
    bounds: Ints
    """Example k has the features from bounds[k] up to bounds[k + 1]: their rows and values."""
    rows: Rows
    values: Singles
    members: Rows
    """(width, room) Each class's examples, of which there are `sizes`."""
    sizes: Ints
    tally: Ints
    """The rows in use; at how many it is next thinned; the examples it has seen; its bytes."""
    random: Hashes

    @staticmethod
    def of(state: State | None, views: int, width: int, same_features: bool) -> "Memory":
        state = state or {
            "examples": None,
            "views": np.zeros((0, views, 0), np.float32),
            "steps": np.zeros((0, 1 + VISITS, 0), np.float32),
            "squares": np.zeros((0, 1 + VISITS), np.float32),
            "stepped": np.zeros((0, 1 + VISITS)),
            "visited": np.zeros((0, VISITS), np.int32),
            "blend_steps": np.zeros((0, 2, views), np.float32),
            "bias_steps": np.zeros((0, 2, 0), np.float32),
            "losses": np.zeros((0, LOSSES), np.float32),
            "claimed": np.zeros(0, np.float32),
            "bins": np.zeros(0, np.int32),
            "values": np.zeros(0, np.float32),
            "bounds": np.zeros(1, np.int64),
            "rows": np.zeros(0, np.int32),
            "tally": np.array([0, _LEAST_GROWTH, 0, 0]),
            "random": np.zeros(1, np.uint64),
        }
        examples = sample.examples_of(state["examples"], same_features)
        members, sizes = _members(examples["label"], width, 0)
        memory = Memory(**state | {"examples": examples, "members": members, "sizes": sizes})
        return memory.widened(width)

    @property
    def used(self) -> int:
        return int(self.tally[USED])

    @property
    def nbytes(self) -> int:
        return int(self.tally[_BYTES])

    def _measure(self) -> None:
        self.tally[_BYTES] = _example_bytes(self.views) * self.used + 8 * self.bounds[self.used]

    def widened(self, width: int) -> "Memory":
        capacity, _, before = self.views.shape
        parts = {name: getattr(self, name)[: self.used] for name in _BY_CLASS}
        parts = {name: grown(part, capacity, part.shape[1], width) for name, part in parts.items()}
        parts["views"][: self.used, -1:, before:] = -np.inf
        parts |= {"members": grown(self.members, width), "sizes": grown(self.sizes, width)}
        wider = self._replace(**parts)
        wider._measure()
        return wider

    def with_room(self, features: int, label: int) -> "Memory":
        """For one more example."""
        larger: State = {}
        if self.used == len(self.examples):
            capacity = 2 * self.used + 8
            larger = {n: grown(getattr(self, n), capacity) for n in ("examples", *_BY_EXAMPLE)}
            larger["bounds"] = grown(self.bounds, capacity + 1)
        if (needed := int(self.bounds[self.used]) + features) > len(self.rows):
            larger |= {n: grown(getattr(self, n), 3 * needed // 2) for n in ("rows", "values")}
        if self.sizes[label] == self.members.shape[1]:
            larger["members"] = grown(self.members, len(self.sizes), 2 * self.sizes[label] + 8)
        return self._replace(**larger)

    def thin(self, classes: int, tick: int, position: float, budget: int) -> None:
        """Keep the horizon's examples, or a sample that takes two thirds of the budget."""
        used, examples = self.used, self.examples[: self.used]
        recent = examples["tick"] > tick - span_for(classes) * 4 // 5  # it then grows by half
        recent &= examples["position"] >= position - _HALF_LIVES
        most = min(2 * budget * used // (3 * max(self.nbytes, 1)), _MOST)
        kept = sample.survivors(examples, recent, most, _PER_CLASS, int(self.tally[SEEN]))
        if len(kept) < used:
            self._keep(kept)
        self.tally[_DUE] = len(kept) + max(len(kept) // 2, _LEAST_GROWTH)

    def _keep(self, kept: Ints) -> None:
        used, targets = self.used, np.arange(len(kept))
        numbers = np.full(used + 1, NONE, np.int32)
        numbers[kept] = targets
        self.visited[:used] = numbers[self.visited[:used]]
        _move_features(self.bounds, self.rows, self.values, kept)
        move_rows(kept, targets, self.examples, *(getattr(self, name) for name in _BY_EXAMPLE))
        self.tally[USED] = len(kept)
        self._list_members()
        self._measure()

    def renumber(self, numbers: Rows) -> None:
        """Follow the linear model's rows."""
        rows = self.rows[: self.bounds[self.used]]
        rows[:] = np.append(numbers, NONE)[rows]

    def merged(self, source: int, target: int, share: float) -> "Memory":
        """`share` is the source's part in the merged class, as in the linear model."""
        labels = self.examples["label"][: self.used]
        labels[labels == source] = target
        views = self.views[: self.used]
        if views.size:  # the better of the two, of those that held something then
            both = views[:, :, [source, target]]
            views[:, :, target] = np.where(both[:, -1:] > -np.inf, both, -np.inf).max(axis=2)
        views[:, -1:, source] = -np.inf
        for steps in self.steps, self.bias_steps:
            merge_columns(steps[: self.used], source, target, share)
        members, sizes = _members(labels, len(self.sizes), 0)
        return self._replace(members=members, sizes=sizes)

    def _list_members(self) -> None:
        labels = self.examples["label"][: self.used]
        self.members[:], self.sizes[:] = _members(labels, *self.members.shape)

    def state(self) -> State:
        used, features = self.used, self.bounds[self.used]
        return {name: getattr(self, name)[:used].copy() for name in _BY_EXAMPLE} | {
            "examples": sample.state_of(self.examples[:used]),
            "bounds": self.bounds[: used + 1].copy(),
            "rows": self.rows[:features].copy(),
            "values": self.values[:features].copy(),
            "tally": self.tally.copy(),
            "random": self.random.copy(),
        }


def _members(labels: Ints, width: int, room: int) -> tuple[Rows, Ints]:
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels == NONE) :]
    sizes = np.bincount(labels[order], minlength=width)
    members = np.zeros((width, sizes.max(initial=room)), np.int32)
    members[labels[order], np.arange(len(order)) - bounds_of(sizes)[labels[order]]] = order
    return members, sizes


@in_place
def _move_features(bounds: Ints, rows: Rows, values: Singles, kept: Ints) -> None:
    """Of the examples that are kept, to the front."""
    end = 0
    for number, k in enumerate(kept):
        first, last = bounds[k], bounds[k + 1]
        for j in range(last - first):
            rows[end + j] = rows[first + j]
        for j in range(last - first):
            values[end + j] = values[first + j]
        bounds[number] = end
        end += last - first
    bounds[len(kept)] = end


@inlined
def _example_bytes(views: Singles) -> int:
    """But for its features, of 8 bytes each."""
    _, count, width = views.shape
    return int(4 * ((count + VISITS + 3) * width + 2 * count + LOSSES) + 128)


@inlined
def is_full(tally: Ints, budget: int) -> bool:
    return bool(tally[USED] >= tally[_DUE] or tally[_BYTES] > budget)


@inlined
def has_room(memory: Memory, features: int, label: int) -> bool:
    used = memory.tally[USED]
    fits = used < len(memory.examples) and memory.bounds[used] + features <= len(memory.rows)
    return bool(fits and memory.sizes[label] < memory.members.shape[1])


@helper
def _clear_steps(memory: Memory, k: int) -> None:
    _zero(memory.steps[k])
    _zero(memory.blend_steps[k])
    _zero(memory.bias_steps[k])
    memory.squares[k, :], memory.stepped[k, :], memory.losses[k, :] = 0, 0, 0
    memory.visited[k, :] = NONE


@inlined
def _zero(table: Singles) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            table[row, column] = 0


@helper
def add(memory: Memory, label: int, rows: Rows, values: Singles, views: Singles) -> int:
    """Returns the example's row, whose record the caller fills in."""
    k = memory.tally[USED]
    first = memory.bounds[k]
    for j in range(len(rows)):
        memory.rows[first + j], memory.values[first + j] = rows[j], values[j]
    memory.bounds[k + 1] = first + len(rows)
    for v in range(len(views)):
        own = memory.views[k, v]
        own[:] = -np.inf if v == len(views) - 1 else 0.0
        for c in range(views.shape[1]):
            own[c] = views[v, c]
    _clear_steps(memory, k)
    memory.tally[_BYTES] += _example_bytes(memory.views) + 8 * len(rows)
    memory.members[label, memory.sizes[label]] = k
    memory.sizes[label] += 1
    memory.tally[USED] += 1
    memory.tally[SEEN] += 1
    return int(k)


@helper
def remove(memory: Memory, k: int) -> None:
    """Leaves nothing of the example. Its row is freed at the next thinning."""
    label, kept = memory.examples[k]["label"], 0
    for member in memory.members[label, : memory.sizes[label]]:
        memory.members[label, kept] = member
        kept += member != k
    memory.sizes[label] = kept
    sample.erase(memory.examples[k])
    memory.rows[memory.bounds[k] : memory.bounds[k + 1]] = NONE
    memory.values[memory.bounds[k] : memory.bounds[k + 1]] = 0
    _clear_steps(memory, k)
    _zero(memory.views[k])
    memory.bins[k] = NONE


@inlined
def _two_sided_share(memory: Memory, label: int) -> float:
    """Of the class's examples. The one-sided ones come first."""
    low, high = 0, memory.sizes[label]
    while low < high:
        middle = (low + high) // 2
        if is_one_sided(memory.examples[memory.members[label, middle]]["tick"], label):
            low = middle + 1
        else:
            high = middle
    return float(1 - low / max(memory.sizes[label], 1))


@helper
def fairness(memory: Memory, k: int, chances: Floats) -> float:
    """How much example k may teach the blend, so that each class does so by its chance of a draw.

    A one-sided example teaches nothing. So the classes that have fewer of those must teach less.
    """
    oldest, label = memory.examples[0], memory.examples[k]["label"]
    if not is_one_sided(oldest["tick"], len(chances) - 1):
        return 1.0
    if is_one_sided(memory.examples[k]["tick"], label):
        return 0.0
    others = 0.0
    for c in range(len(chances)):
        others += chances[c] * _two_sided_share(memory, c) * (c != label)
    own = (1 - chances[label]) * _two_sided_share(memory, label)
    return others / own if others < own else 1.0


@inlined
def features_of(memory: Memory, k: int) -> tuple[Rows, Singles]:
    first, last = memory.bounds[k], memory.bounds[k + 1]
    return memory.rows[first:last], memory.values[first:last]


@inlined
def expect(memory: Memory, k: int) -> None:
    """Start to load what a visit to the example will read."""
    prefetch(memory.examples, k)
    prefetch(memory.claimed, k)
    prefetch(memory.views, k * memory.views.shape[1] * memory.views.shape[2])
    for j in range(memory.bounds[k], memory.bounds[k + 1], CACHE_LINE):
        prefetch(memory.rows, j)
        prefetch(memory.values, j)


@inlined
def draw(memory: Memory, chances: Floats) -> int:
    """A class by its chance, then one of its examples."""
    left, label = uniform(memory.random), NONE
    for c in range(len(chances)):
        if chances[c]:
            left, label = left - chances[c], c
            if left < 0:
                break
    return draw_of(memory, label)


@inlined
def draw_of(memory: Memory, label: int) -> int:
    return int(memory.members[label, below(memory.random, memory.sizes[label])])
