"""A bounded sample of past examples. The replay's memory and the forest each keep one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import NONE, Bools, Hashes, Ints, State
from streamnb.compiled.jit import helper, inlined
from streamnb.model.plan import Plan, position_of

Examples = NDArray[Any]
EXAMPLE = np.dtype(
    [
        ("serial", np.int64),
        ("fingerprint", np.uint64),  # 0 matches any, since the features have changed
        ("label", np.int64),  # NONE once it has been retracted
        ("weight", np.float64),
        ("tick", np.int64),  # on the horizon's clock
        ("position", np.float64),  # on the forgetting clock
        ("stands_for", np.float64),  # how many examples, where only some of its class are kept
    ]
)

_LEAST_PER_CLASS = 10  # however old, so that a class which falls silent is not unlearned
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # MMIX's


def examples_of(state: State | None, same_features: bool) -> Examples:
    examples = np.zeros(len(state["serial"]) if state else 0, EXAMPLE)
    for name, column in (state or {}).items():
        examples[name] = column
    examples["fingerprint"] *= same_features
    return examples


def state_of(examples: Examples) -> State:
    return {name: examples[name].copy() for name in EXAMPLE.names or ()}


def survivors(examples: Examples, recent: Bools, most: int, per_class: int, seed: int) -> Ints:
    """The recent examples and each class's newest, in order. The largest classes are sampled.

    It is priority sampling, so that sums over `stands_for`, which it updates, stay unbiased.
    """
    labels, stands_for = examples["label"], examples["stands_for"]
    stands_for *= recent
    newest = _ranks(labels, np.arange(len(labels))) < _LEAST_PER_CLASS
    rows = np.flatnonzero((labels != NONE) & (recent | newest))
    sizes = np.bincount(labels[rows], minlength=1)
    quota = min(_water_level(sizes, most), per_class)
    if sizes.max() <= quota:
        return rows
    labels = labels[rows]
    priorities = stands_for[rows] / (1 - np.random.default_rng(seed).random(len(rows)))
    ranks, cuts = _ranks(labels, priorities), np.zeros(len(sizes))
    cuts[labels[ranks == quota]] = priorities[ranks == quota]
    stands_for[rows] = np.maximum(stands_for[rows], cuts[labels])
    return rows[ranks < quota]


def _ranks(labels: Ints, merits: NDArray[Any]) -> Ints:
    """Each example's rank within its class: 0 for the greatest merit."""
    order = np.lexsort((merits, labels))
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.bincount(labels + 1).cumsum()[labels[order] + 1] - 1 - np.arange(len(labels))
    return ranks


def _water_level(sizes: Ints, most: int) -> int:
    """The largest size to which the classes can be cut so that they add up to at most `most`."""
    ascending = np.sort(sizes)
    smaller = ascending.cumsum() - ascending
    return int(((most - smaller) // np.arange(len(sizes), 0, -1)).max())


@helper
def find(examples: Examples, serial: int, label: int, fingerprint: np.uint64) -> int:
    """The example's row, or NONE. Two workers can give out one serial, so it is not enough."""
    for row in range(len(examples) - 1, -1, -1):
        own = examples[row]
        if own["serial"] == serial and own["label"] == label:  # noqa: SIM102
            if own["fingerprint"] == fingerprint or own["fingerprint"] == 0:
                return row
    return NONE


@inlined
def write(example: Any, plan: Plan, i: int, fingerprint: np.uint64) -> None:
    example["serial"], example["fingerprint"] = plan.serials[i], fingerprint
    example["label"], example["weight"], example["stands_for"] = plan.slots[i], plan.weights[i], 1.0
    example["tick"], example["position"] = plan.ticks[i], position_of(plan, i)


@inlined
def erase(example: Any) -> None:
    example["label"], example["fingerprint"], example["weight"] = NONE, 0, 0.0


@inlined
def _bits(state: Hashes) -> np.uint64:
    """32 of them, from a linear congruence. Only learning draws, so no batching changes a draw."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    bits: np.uint64 = state[0] >> np.uint64(32)
    return bits


@inlined
def uniform(state: Hashes) -> float:
    return float(np.int64(_bits(state))) * 2.0**-32


@inlined
def below(state: Hashes, n: int) -> int:
    return int(np.int64(_bits(state) * np.uint64(n) >> np.uint64(32)))
