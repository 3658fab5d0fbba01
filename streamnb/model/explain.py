"""Why the best class beat the runner-up: the log odds between them, term by term.

The passes keep each entry's part in every watched class, since the two that matter are known only
afterwards. A view squashes its feature's sum, so each entry gets its share of what is left.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import NONE, Bools, Floats, Hashes, Ints
from streamnb.compiled.jit import inlined, kernel
from streamnb.compiled.references import by_reference
from streamnb.model.batch import Explanations, Scores
from streamnb.model.bayes.families.family import Family
from streamnb.model.bayes.tables.vocabulary import SEED, mix
from streamnb.model.decision.loop import Decided
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape


@by_reference
class _Rivals(NamedTuple):
    """For each explained row."""

    rows: Ints
    """Its row in the batch."""
    refined: Bools
    best: Ints
    """An index in `Block.watched`, as is `second`."""
    second: Ints


def unexplained(n: int, terms: int) -> Explanations:
    features, entries = np.full((2, n, terms), NONE)
    return Explanations(features, entries, np.zeros((n, terms)), np.full(n, np.nan))


def explain(
    families: Mapping[str, Family],
    columns: Mapping[str, Column],
    plan: Plan,
    block: Block,
    traces: list[Trace],
    priors: Floats,
    decided: Decided,
    scores: Scores,
) -> None:
    """Fills in the block's rows of `scores.explanations`."""
    out = scores.explanations
    span = slice(block.start, block.stop)
    local = np.flatnonzero(plan.explained[span] & (scores.rivals[span] > 1))
    rows = block.start + local
    best, second = scores.top[rows, 0], scores.top[rows, 1]
    watched = np.searchsorted(block.watched, best), np.searchsorted(block.watched, second)
    rivals = _Rivals(rows, scores.refined[rows], *watched)
    totals = np.zeros(len(rows))
    for number, ((name, family), trace) in enumerate(zip(families.items(), traces, strict=True)):
        # For each part of a term: the blend's weight, and what a view's parts must add up to.
        weights, sums = np.zeros((2, len(rows), 2))
        for k in range(family.views if trace.first_view != NONE else 0):
            view = block.views[:, trace.first_view + k]
            weights[:, k] = decided.blends[local, trace.first_view + k]
            sums[:, k] = view[local, best] - view[local, second].astype(np.float64)
        if name in columns and family.shape is Shape.VECTOR and len(block.likeness):
            _credit_likeness(block, trace.terms)
        if name in columns:
            bounds = columns[name].bounds
            first, last = bounds[block.start], bounds[block.stop]
            entries = bounds, first, family.identities(columns[name], first, last), trace.terms
            _add_terms(number, *entries, rivals, weights, sums, totals, out, SEED)
    plain = priors[local, best] - priors[local, second]
    with np.errstate(invalid="ignore"):  # the logits are unset where there is no blend
        odds = decided.logits[local, best] - decided.logits[local, second]
    out.priors[rows] = np.where(rivals.refined, odds - totals, plain)  # with biases and intercept


def _credit_likeness(block: Block, terms: Floats) -> None:
    """What a row's vectors did for new classes goes to the first of them."""
    scored = ~np.isnan(terms[:, 0, 0])
    terms[scored, 2] += block.likeness[scored][:, block.watched]
    block.likeness[scored] = 0


@inlined
def _factor(terms: Floats, view: int, best: int, second: int, squashed: float) -> float:
    """What the squash has left of the view's log odds."""
    whole = 0.0
    for j in range(len(terms)):
        if not math.isnan(terms[j, 0, best]):
            whole += terms[j, view, best] - terms[j, view, second]
    return min(max(squashed / whole, 0.0), 1.0) if whole else 0.0


@inlined
def _offer(out: Explanations, i: int, feature: int, entry: int, weight: float) -> None:
    """Keep the term if it is among the row's heaviest."""
    features, entries, weights = out.features[i], out.entries[i], out.weights[i]
    position = len(weights)
    while position and (features[position - 1] == NONE or abs(weights[position - 1]) < abs(weight)):
        position -= 1
        if position + 1 < len(weights):
            features[position + 1], entries[position + 1] = features[position], entries[position]
            weights[position + 1] = weights[position]
    if position < len(weights):
        features[position], entries[position], weights[position] = feature, entry, weight


@inlined
def _first_alike(seen: Ints, identities: Hashes, first: int, j: int, seed: np.uint64) -> int:
    """`seen` is a hash table of entries. Those below `first` are left from earlier rows."""
    mask = len(seen) - 1
    position = np.int64(mix(seed, identities[j]) >> np.uint64(32)) & mask
    while seen[position] >= first and identities[seen[position]] != identities[j]:
        position = (position + 1) & mask
    if seen[position] < first:
        seen[position] = j
    return int(seen[position])


@kernel
def _add_terms(
    feature: int,
    bounds: Ints,
    origin: int,
    identities: Hashes,
    terms: Floats,
    rivals: _Rivals,
    weights: Floats,
    sums: Floats,
    totals: Floats,
    out: Explanations,
    seed: np.uint64,
) -> None:
    """`identities` and `terms` start at the column's entry `origin`."""
    size = 2
    for i in rivals.rows:
        while size < 2 * (bounds[i + 1] - bounds[i]):
            size *= 2
    seen, merged = np.full(size, NONE), np.full(len(identities), np.nan)
    for r in range(len(rivals.rows)):
        i, best, second = rivals.rows[r], rivals.best[r], rivals.second[r]
        first, last = bounds[i] - origin, bounds[i + 1] - origin
        plain, pooled, others = 1.0, 0.0, 0.0
        if rivals.refined[r]:
            plain = weights[r, 0] * _factor(terms[first:last], 0, best, second, sums[r, 0])
            pooled = weights[r, 1] * _factor(terms[first:last], 1, best, second, sums[r, 1])
            others = 1.0
        for j in range(first, last):
            weight = others * (terms[j, 2, best] - terms[j, 2, second])
            if not math.isnan(terms[j, 0, best]):
                weight += plain * (terms[j, 0, best] - terms[j, 0, second])
                weight += pooled * (terms[j, 1, best] - terms[j, 1, second])
            elif weight == 0:
                continue
            alike = _first_alike(seen, identities, first, j, seed)
            merged[alike] = weight if alike == j else merged[alike] + weight
            totals[r] += weight
        for j in range(first, last):
            if not math.isnan(merged[j]):
                _offer(out, i, feature, origin + j, merged[j])
