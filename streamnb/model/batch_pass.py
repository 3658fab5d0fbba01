"""A batch on its way through naive Bayes and the decision, a block of rows at a time.

A block is first prepared, by naive Bayes and the forest, and then decided. The two steps have
separate tables. So one block is decided on a second core while the next is prepared.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.model import blocks
from streamnb.model.batch import Scores
from streamnb.model.bayes.naive_bayes import NaiveBayes
from streamnb.model.decision.decision import Decision
from streamnb.model.decision.token_features import unseen_in
from streamnb.model.explain import explain
from streamnb.model.plan import SCRATCH, Block, Plan, Trace
from streamnb.model.ranking import rank, unranked
from streamnb.model.second_thread import SecondThread

_NOTHING = np.zeros(0, np.int64)
_NO_TERMS = np.zeros((0, 3, 0))


@dataclass(slots=True)
class BatchPass:
    bayes: NaiveBayes
    decision: Decision
    calibrate: bool
    columns: Mapping[str, Column]
    listed: Bools
    readings: Mapping[str, Any]
    """The columns as the decision reads them."""
    plan: Plan
    portions: Floats
    """As in `Receipts`. `run` fills in those that are open, and the scores."""
    scores: Scores

    def run(self) -> None:
        plan, bayes, n = self.plan, self.bayes, len(self.plan.signs)
        entries = _NOTHING
        if len(self.scores.explanations.priors):
            entries = np.sum([column.bounds for column in self.columns.values()], axis=0)
        start = 0
        with SecondThread() as decider:
            while start < n:
                if plan.signs[start] and bayes.admit(int(plan.slots[start])):
                    decider.wait()
                    self.decision.widen(bayes.width)
                most = blocks.most_rows(bayes.slots, len(self.decision.views))
                stop = blocks.end_of(plan, entries, bayes.slots, start, most)
                watched = self._watched(entries, start, stop, decider) if len(entries) else _NOTHING
                decide = self._prepare(start, stop, watched)
                if start + most == stop < n:  # a shorter block is not worth the handing over
                    decider.start(decide)
                else:
                    decider.wait()
                    decide()
                start = stop

    def _watched(self, entries: Ints, start: int, stop: int, decider: SecondThread) -> Ints:
        """The classes whose terms to keep: all, unless one row has too many entries for that."""
        if not self.plan.explained[start:stop].any():
            return _NOTHING
        if (entries[stop] - entries[start]) * self.bayes.slots <= blocks.MOST_TERMS:
            return np.arange(self.bayes.slots)
        decider.wait()
        return self._best_two(start)

    def _best_two(self, row: int) -> Ints:
        """Score the row without learning it."""
        n = len(self.plan.signs)
        plan = self.plan._replace(
            signs=np.zeros(n, np.int64),
            explained=np.zeros(n, np.bool_),
            positions=np.full(n + 1, self.plan.positions[row]),
        )
        trial = replace(self, plan=plan, scores=unranked(n, 2, 0, len(self.portions), False))
        decide = trial._prepare(row, row + 1, _NOTHING)
        decide()
        return np.unique(np.maximum(trial.scores.top[row], 0))

    def _prepare(self, start: int, stop: int, watched: Ints) -> Callable[[], None]:
        """Returns the block's second step."""
        bayes, columns, plan, scores = self.bayes, self.columns, self.plan, self.scores
        rows, slots = stop - start, bayes.slots
        block = Block(
            start=start,
            stop=stop,
            scores=np.empty((rows, slots)),
            views=np.zeros((rows, len(self.decision.views), slots), np.float32),
            evidence=scores.evidence[start:stop],
            typicality=np.zeros(rows),
            likeness=np.zeros((rows * self.decision.has_vectors, slots), np.float32),
            support=bayes.classes.support.copy(),
            watched=watched,
            scratch=np.empty((SCRATCH, slots)),
        )
        terms, traces = self._traces(block)
        epochs = blocks.epochs_in(plan.positions, start)
        priors = bayes.process(columns, plan, block, traces, scores.examples, epochs)
        prepared = self.decision.prepare(self.readings, plan, block, priors)
        ranks = bayes.classes.ranks

        def decide() -> None:
            decided = self.decision.decide(plan, block, prepared, terms)
            if not self.calibrate:
                decided.temperatures[:] = 1.0
            rank(plan, block, decided, ranks, self.listed, scores)
            if len(watched):
                explain(bayes.families, columns, plan, block, traces, priors, decided, scores)

        return decide

    def _traces(self, block: Block) -> tuple[Floats, list[Trace]]:
        """The terms of all the features, and each feature's part of them."""
        terms, sizes = _NO_TERMS, {}
        if len(block.watched):
            for name, column in self.columns.items():
                sizes[name] = column.bounds[block.stop] - column.bounds[block.start]
            terms = np.zeros((sum(sizes.values()), 3, len(block.watched)))
            terms[:, 0] = np.nan
        traces, view, entry = [], 0, 0
        for number, (name, family) in enumerate(self.bayes.families.items()):
            own_terms = terms[entry : entry + sizes[name]] if name in sizes else _NO_TERMS
            own_view = view if self.decision.views else NONE
            known, unseen = self.scores.known[number], unseen_in(self.readings.get(name))
            traces.append(Trace(self.portions[number], known, own_view, own_terms, unseen))
            view += family.views
            entry += len(own_terms)
        return terms, traces
