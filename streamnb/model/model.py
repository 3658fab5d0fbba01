"""The whole model: naive Bayes, its refinement and calibration, and the record of how it does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Ints, State
from streamnb.model import blocks
from streamnb.model.batch import UNSTAMPED, Batch, Receipts, Request, Scores
from streamnb.model.bayes.families.family import Counts, Moments
from streamnb.model.bayes.naive_bayes import NaiveBayes
from streamnb.model.explain import unexplained
from streamnb.model.forgetting import Ageing, Clock
from streamnb.model.history import History
from streamnb.model.learners import Learners
from streamnb.model.passage import Passage
from streamnb.model.plan import Plan
from streamnb.model.quality import Quality, Verdicts
from streamnb.model.ranking import unranked
from streamnb.model.spec import Spec
from streamnb.model.track_record import TrackRecord


class Result(NamedTuple):
    scores: Scores
    slots: Ints
    """That of each row's class, or NONE."""
    receipts: Receipts


class Size(NamedTuple):
    values: int
    bytes: int


class Model:
    """Under another spec than it was stored with, it keeps the features that mean the same."""

    def __init__(self, spec: Spec, state: State | None = None) -> None:
        state = state or {}
        self.spec = spec
        self._bayes = NaiveBayes(spec, state.get("bayes"))
        self.classes = self._bayes.classes
        self._clock = Clock(spec.half_life, spec.lateness, state.get("clock"))
        self._serial: int = state.get("serial", 0)
        self.history = History(state.get("history"))
        self.history.note(
            features=spec.features,
            kept=self._bayes.kept,
            aliases=self.classes.aliases,
            retuned=self._clock.retuned,
            learned=len(self.classes) > 0,
        )
        self._learners = Learners(spec, self._bayes, self.history, state)
        self.quality = Quality(state.get("quality"))
        self.track_record = TrackRecord(state.get("track_record"))
        self._apply_aliases()

    def state(self) -> State:
        return self._learners.state() | {
            "clock": self._clock.state(),
            "serial": self._serial,
            "history": self.history.state(),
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
        return self._learners.calibrator.temperature

    @property
    def refined(self) -> bool:
        """Whether the refinement makes the next decision."""
        return self._learners.calibrator.refined

    def class_weights(self) -> dict[str, float]:
        return self.classes.weights(self._clock.scale)

    def sizes(self) -> dict[str, Size]:
        return {name: Size(f.size, f.nbytes) for name, f in self._bayes.families.items()}

    def refinement_size(self) -> Size:
        refinement = self._learners.refinement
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
        if request.explained is not None:
            scores = scores._replace(explanations=unexplained(n, request.terms))
        Passage(self._learners, batch, request, plan, ageing, receipts.portions, scores).run()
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

    def _apply_aliases(self) -> None:
        for key, label in self.classes.aliases.items():
            source, target = self.classes.slot_of(key), self.classes.find(label)
            if source != NONE and target == NONE:
                self.classes.respell(source, self.classes.resolve(label))
            elif source not in (NONE, target) and self.classes.support[source]:
                self._learners.merge(source, target)
                self.quality.merge(source, target)
