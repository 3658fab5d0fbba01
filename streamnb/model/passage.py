"""A batch on its way through the learners, a block of rows at a time."""

from dataclasses import dataclass, replace

import numpy as np

from streamnb.compiled.arrays import Floats, Ints, Singles
from streamnb.model import blocks
from streamnb.model.batch import Batch, Request, Scores
from streamnb.model.decision.learner import Inputs
from streamnb.model.explain import explain
from streamnb.model.forgetting import Ageing
from streamnb.model.learners import Learners
from streamnb.model.plan import SCRATCH, Block, Plan, Trace
from streamnb.model.ranking import rank, unranked

_NOTHING = np.zeros(0, np.int64)
_NO_LOSSES = np.zeros(0)
_NO_TERMS = np.zeros((0, 3, 0))


@dataclass(slots=True)
class Passage:
    learners: Learners
    batch: Batch
    request: Request
    plan: Plan
    ageing: Ageing
    portions: Floats
    """As in `Receipts`. `run` fills in those that are open, and the scores."""
    scores: Scores

    def run(self) -> None:
        plan, bayes = self.plan, self.learners.bayes
        entries = _NOTHING
        if self.scores.explanations is not None:
            entries = np.sum([column.bounds for column in self.batch.columns.values()], axis=0)
        start = 0
        while start < len(plan.signs):
            if plan.signs[start] and plan.slots[start] >= bayes.slots:
                self.learners.admit(int(plan.slots[start]))
            most = blocks.most_rows(bayes.slots, self.learners.views)
            stop = blocks.end_of(plan, self.ageing.positions, entries, bayes.slots, start, most)
            watched = self._watched(entries, start, stop) if len(entries) else _NOTHING
            self._run_block(start, stop, watched)
            start = stop

    def _watched(self, entries: Ints, start: int, stop: int) -> Ints:
        """The classes whose terms to keep: all, unless one row has too many entries for that."""
        slots = self.learners.bayes.slots
        if not self.plan.explained[start:stop].any():
            return _NOTHING
        if (entries[stop] - entries[start]) * slots <= blocks.MOST_TERMS:
            return np.arange(slots)
        return self._best_two(start)

    def _best_two(self, row: int) -> Ints:
        """Score the row without learning it."""
        n = len(self.plan.signs)
        positions = np.full(n + 1, self.ageing.positions[row])
        trial = replace(
            self,
            plan=self.plan._replace(signs=np.zeros(n, np.int64), explained=np.zeros(n, np.bool_)),
            ageing=self.ageing._replace(positions=positions),
            scores=unranked(n, 2, 0, len(self.portions), distributions=False),
        )
        trial._run_block(row, row + 1, _NOTHING)
        return np.unique(np.maximum(trial.scores.top[row], 0))

    def _run_block(self, start: int, stop: int, watched: Ints) -> None:
        learners, bayes, refinement = self.learners, self.learners.bayes, self.learners.refinement
        batch, plan, ageing, scores = self.batch, self.plan, self.ageing, self.scores
        shape = stop - start, bayes.slots
        scratch = np.empty((SCRATCH, bayes.slots))
        block = Block(start, stop, np.empty(shape), scores.evidence[start:stop], watched, scratch)
        views = np.zeros((learners.views, *shape), np.float32)
        terms, traces = self._traces(block, views)

        epochs = blocks.epochs_in(ageing.positions, start)
        priors = bayes.process(batch.columns, plan, block, traces, scores.examples, epochs)
        order = learners.order.process(plan, block)
        refined, logits, losses = None, priors, _NO_LOSSES
        if refinement is not None:
            inputs = Inputs(priors, views, batch.weights, ageing.freshness, ageing.positions)
            refined = refinement.process(batch.columns, plan, block, inputs, order, terms)
            logits, losses = refined.logits, refined.losses
        choices = learners.calibrator.process(plan, block, order, losses)
        ranks = bayes.classes.ranks
        rank(plan, block, logits, choices, ranks, batch.scored, self.request.listed, scores)
        if len(watched):
            explain(bayes.families, batch.columns, plan, block, traces, priors, refined, scores)

    def _traces(self, block: Block, views: Singles) -> tuple[Floats, list[Trace]]:
        """The terms of all the features, and each feature's part of them and of the views."""
        terms, sizes = _NO_TERMS, {}
        if len(block.watched):
            for name, column in self.batch.columns.items():
                sizes[name] = column.bounds[block.stop] - column.bounds[block.start]
            terms = np.zeros((sum(sizes.values()), 3, len(block.watched)))
            terms[:, 0] = np.nan
        traces, view, entry = [], 0, 0
        for number, (name, family) in enumerate(self.learners.bayes.families.items()):
            own_views = views[view : view + family.views]
            own_terms = terms[entry : entry + sizes.get(name, 0)]
            known = self.scores.known[number]
            traces.append(Trace(self.portions[number], known, own_views, own_terms))
            view += family.views
            entry += len(own_terms)
        return terms, traces
