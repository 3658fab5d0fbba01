"""A batch on its way through naive Bayes and the decision, a block of rows at a time."""

from collections.abc import Mapping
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
        plan, bayes = self.plan, self.bayes
        entries = _NOTHING
        if self.scores.explanations is not None:
            entries = np.sum([column.bounds for column in self.columns.values()], axis=0)
        start = 0
        while start < len(plan.signs):
            if plan.signs[start] and bayes.admit(int(plan.slots[start])):
                self.decision.widen(bayes.width)
            most = blocks.most_rows(bayes.slots, len(self.decision.views))
            stop = blocks.end_of(plan, entries, bayes.slots, start, most)
            watched = self._watched(entries, start, stop) if len(entries) else _NOTHING
            self._run_block(start, stop, watched)
            start = stop

    def _watched(self, entries: Ints, start: int, stop: int) -> Ints:
        """The classes whose terms to keep: all, unless one row has too many entries for that."""
        if not self.plan.explained[start:stop].any():
            return _NOTHING
        if (entries[stop] - entries[start]) * self.bayes.slots <= blocks.MOST_TERMS:
            return np.arange(self.bayes.slots)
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
        trial._run_block(row, row + 1, _NOTHING)
        return np.unique(np.maximum(trial.scores.top[row], 0))

    def _run_block(self, start: int, stop: int, watched: Ints) -> None:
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
        decided = self.decision.process(self.readings, plan, block, priors, terms)
        if not self.calibrate:
            decided.temperatures[:] = 1.0
        rank(
            plan,
            block,
            decided,
            bayes.classes.ranks,
            self.listed,
            scores._replace(explanations=None),
        )
        if len(watched):
            explain(bayes.families, columns, plan, block, traces, priors, decided, scores)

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
