"""The whole model: naive Bayes, its refinement and calibration, and the record of how it does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb.model import blocks
from streamnb.model.arrays import NONE, Floats, Ints, State
from streamnb.model.batch import UNSTAMPED, Batch, Receipts, Request, Scores
from streamnb.model.calibration import Calibrator
from streamnb.model.classes import Classes
from streamnb.model.explain import explain, unexplained
from streamnb.model.families.family import Counts, Moments
from streamnb.model.forgetting import Ageing, Clock, HalfLife
from streamnb.model.history import History
from streamnb.model.naive_bayes import NaiveBayes
from streamnb.model.plan import SCRATCH, Block, Plan, Trace
from streamnb.model.quality import Quality, Verdicts
from streamnb.model.ranking import rank, unranked
from streamnb.model.refine.label_order import LabelOrder
from streamnb.model.refine.learner import Inputs
from streamnb.model.refine.refinement import Refinement
from streamnb.model.spec import Spec
from streamnb.model.track_record import TrackRecord

_NO_INTS, _NO_FLOATS = np.zeros(0, np.int64), np.zeros(0)


class Result(NamedTuple):
    scores: Scores
    slots: Ints
    """That of each row's class, or NONE."""
    receipts: Receipts


class Size(NamedTuple):
    values: int
    bytes: int


class _Work(NamedTuple):
    """A batch on its way through the model."""

    batch: Batch
    request: Request
    plan: Plan
    ageing: Ageing
    portions: Floats
    scores: Scores


class Model:
    """Under another spec than it was stored with, it keeps the features that mean the same."""

    def __init__(self, spec: Spec, state: State | None = None) -> None:
        part = (state or {}).get
        self.spec = spec
        self._bayes = bayes = NaiveBayes(spec, part("bayes"))
        self.classes: Classes = bayes.classes
        self._clock = Clock(spec.half_life, part("clock"))
        self._serial: int = part("serial", 0)
        self.history = History(part("history"))
        before = HalfLife(*state["clock"]["half_life"]) if state else spec.half_life
        retuned = before.length > 0 and before != spec.half_life
        learned = len(self.classes) > 0
        self.history.note(spec.features, bayes.kept, self.classes.aliases, retuned, learned)
        self._order = LabelOrder(part("order"))
        self._order.widen(bayes.width)
        self._refinement: Refinement | None = None
        if spec.refine:
            tables = bayes.families, self.history.begun, bayes.budget.cues, bayes.width
            self._refinement = Refinement(*tables, part("refinement"))
        self._calibrator = Calibrator(spec.calibrate, spec.refine, part("calibration"))
        self._views = sum(family.views for family in bayes.families.values()) * spec.refine
        self.quality = Quality(part("quality"))
        self.track_record = TrackRecord(part("track_record"))
        self._apply_aliases()

    def state(self) -> State:
        return {
            "bayes": self._bayes.state(),
            "clock": self._clock.state(),
            "serial": self._serial,
            "history": self.history.state(),
            "order": self._order.state(),
            "refinement": self._refinement and self._refinement.state(),
            "calibration": self._calibrator.state(),
            "quality": self.quality.state(),
            "track_record": self.track_record.state(),
        }

    @property
    def examples(self) -> int:
        return int(self.classes.support.sum())

    @property
    def definitions(self) -> Mapping[str, dict[str, Any]]:
        """Of the features, in the order in which receipts and explanations number them."""
        return self._bayes.definitions

    @property
    def temperature(self) -> float:
        return self._calibrator.temperature

    @property
    def refined(self) -> bool:
        """Whether the refinement makes the next decision."""
        return self._calibrator.refined

    def class_weights(self) -> dict[str, float]:
        return self.classes.weights(self._clock.scale)

    def sizes(self) -> dict[str, Size]:
        return {name: Size(f.size, f.nbytes) for name, f in self._bayes.families.items()}

    def refinement_size(self) -> Size:
        refinement = self._refinement
        return Size(refinement.size, refinement.nbytes) if refinement else Size(0, 0)

    def summary(self, feature: str) -> Counts | Moments:
        return self._bayes.families[feature].summary(self._clock.scale)

    def quality_report(self) -> dict[str, Any]:
        return self.quality.report(self.classes.labels)

    def label_now(self, label: str, generation: int) -> str:
        """The class that today holds what was learned under this label in that generation."""
        for since, key, target in self.history.renamings:
            if generation < since and self.classes.key(label) == key:
                label, generation = target, since
        return self.classes.resolve(label)

    def stamp(self, times: Floats) -> Floats:
        """Move the clock over examples, to be learned later by these stamps, in any order."""
        stamps, epoch = np.full(len(times), UNSTAMPED), self._clock.epoch
        self._clock.advance(np.ones(len(times)), times, np.arange(len(times)), stamps)
        if self._clock.epoch > epoch:
            self._bayes.age(self._clock.epoch - epoch)
        return stamps

    def record(self, verdicts: Verdicts) -> None:
        self.quality.update(verdicts, len(self.classes))

    def process(self, batch: Batch, request: Request) -> Result:
        """Score each row, then learn it or take it back."""
        n = len(batch.weights)
        receipts = Receipts.open(n, len(self.definitions))
        if batch.receipts is not None:
            receipts = Receipts._make(part.copy() for part in batch.receipts)
        origins = np.arange(n) if batch.origins is None else batch.origins
        ageing = self._clock.advance(batch.weights, batch.times, origins, receipts.stamps)
        plan = self._plan(batch, request, ageing, receipts.serials, origins)
        slots = len(self.classes)
        k = max(min(request.top_k or slots, slots), 2)
        scores = unranked(n, k, slots, len(self.definitions), request.distributions)
        work = _Work(batch, request, plan, ageing, receipts.portions, scores)
        if request.explained is not None:
            scores = scores._replace(explanations=unexplained(n, request.terms))
        self._run(work, scores)
        return Result(scores, plan.slots, receipts)

    def _plan(
        self, batch: Batch, request: Request, ageing: Ageing, serials: Ints, origins: Ints
    ) -> Plan:
        n = len(origins)
        slots, signs = np.empty((2, n), np.int64)
        explained = np.zeros(n, np.bool_) if request.explained is None else request.explained
        scored = batch.scored.copy()
        plan = Plan(scored, slots, signs, ageing.gains, ageing.scales, serials, origins, explained)
        known = np.array([*map(self.classes.register, batch.labels), NONE])
        self._serial = blocks.fill_plan(plan, known, batch.classes, batch.weights, self._serial)
        return plan

    def _run(self, work: _Work, scores: Scores) -> None:
        plan, entries = work.plan, _NO_INTS
        if scores.explanations is not None:
            entries = np.sum([column.bounds for column in work.batch.columns.values()], axis=0)
        start = 0
        while start < len(plan.signs):
            if plan.signs[start] and plan.slots[start] >= self._bayes.slots:
                self._admit(int(plan.slots[start]))
            slots = self._bayes.slots
            most = blocks.most_rows(slots, self._views)
            stop = blocks.end_of(plan, work.ageing.positions, entries, slots, start, most)
            watched = _NO_INTS
            if len(entries) and plan.explained[start:stop].any():
                many = (entries[stop] - entries[start]) * slots > blocks.MOST_TERMS
                watched = self._rivals(work, start) if many else np.arange(slots)
            self._run_block(work, start, stop, watched, scores)
            start = stop

    def _rivals(self, work: _Work, row: int) -> Ints:
        """The two best classes of a row that has too many entries to keep the terms of all."""
        idle = np.zeros_like(work.plan.signs)
        plan = work.plan._replace(signs=idle, explained=idle.astype(np.bool_))
        still = work.ageing._replace(positions=np.full(len(idle) + 1, work.ageing.positions[row]))
        scores = unranked(len(idle), 2, 0, len(self.definitions), distributions=False)
        trial = work._replace(plan=plan, ageing=still, scores=scores)
        self._run_block(trial, row, row + 1, _NO_INTS, scores)
        return np.unique(np.maximum(scores.top[row], 0))

    def _run_block(self, work: _Work, start: int, stop: int, watched: Ints, scores: Scores) -> None:
        batch, request, plan, ageing, _, ranked = work
        shape, scratch = (stop - start, self._bayes.slots), np.empty((SCRATCH, self._bayes.slots))
        block = Block(start, stop, np.empty(shape), scores.evidence[start:stop], watched, scratch)
        views = np.zeros((self._views, *shape), np.float32)
        terms, traces = self._traces(work, block, views)
        epochs = blocks.epochs_in(ageing.positions, start)
        priors = self._bayes.process(batch.columns, plan, block, traces, scores.examples, epochs)
        order = self._order.process(plan, block)
        refined = None
        if self._refinement is not None:
            inputs = Inputs(priors, views, batch.weights, ageing.freshness, ageing.positions)
            refined = self._refinement.process(batch.columns, plan, block, inputs, order, terms)
        logits, losses = refined[:2] if refined else (priors, _NO_FLOATS)
        choices = self._calibrator.process(plan, block, order, losses)
        rank(plan, block, logits, choices, self.classes.ranks, batch.scored, request.listed, ranked)
        if len(watched) and scores.explanations is not None:
            evidence = plan, block, traces, priors, refined, scores
            explain(self._bayes.families, batch.columns, *evidence, scores.explanations)

    def _traces(self, work: _Work, block: Block, views: Any) -> tuple[Floats, list[Trace]]:
        """The terms of all the features, and each feature's part of them and of the views."""
        families, columns = self._bayes.families, work.batch.columns
        sizes = dict.fromkeys(families, 0)
        for name, column in columns.items() if len(block.watched) else ():
            sizes[name] = column.bounds[block.stop] - column.bounds[block.start]
        terms = np.zeros((sum(sizes.values()), 3, len(block.watched)))
        terms[:, 0] = np.nan
        traces, view, entry = [], 0, 0
        for number, (name, family) in enumerate(families.items()):
            own_views, own_terms = views[view : view + family.views], terms[entry:][: sizes[name]]
            traces.append(
                Trace(work.portions[number], work.scores.known[number], own_views, own_terms)
            )
            view += family.views
            entry += sizes[name]
        return terms, traces

    def _admit(self, slot: int) -> None:
        self._bayes.admit(slot)
        self._order.widen(self._bayes.width)
        if self._refinement is not None:
            self._refinement.widen(self._bayes.width)

    def _apply_aliases(self) -> None:
        for key, label in self.classes.aliases.items():
            source, target = self.classes.slot_of(key), self.classes.find(label)
            if source != NONE and target == NONE:
                self.classes.respell(source, self.classes.resolve(label))
            elif source not in (NONE, target) and self.classes.support[source]:
                self._merge(source, target)

    def _merge(self, source: int, target: int) -> None:
        self._admit(target)
        if self._refinement is not None:
            support = self.classes.support
            share = support[source] / (support[source] + support[target])
            self._refinement.merge(source, target, share)
        self._bayes.merge(source, target)
        self._order.merge(source, target)
        self.quality.merge(source, target)
