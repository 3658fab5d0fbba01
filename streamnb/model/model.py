"""The whole model: naive Bayes, the decision, and the record of how it does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Ints, State
from streamnb.model import blocks
from streamnb.model.batch import Batch, Receipts, Request, Scores
from streamnb.model.batch_pass import BatchPass
from streamnb.model.bayes.families.family import Counts, Moments
from streamnb.model.bayes.naive_bayes import NaiveBayes
from streamnb.model.decision.decision import Decision
from streamnb.model.explain import unexplained
from streamnb.model.forgetting import Ageing, Clock
from streamnb.model.history import History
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
        self._decision = Decision(
            families=self._bayes.families if spec.refine else {},
            begun=self.history.begun,
            budget=self._bayes.budget.decision,
            width=self._bayes.width,
            position=self._clock.position,
            state=state.get("decision"),
        )
        self.quality = Quality(state.get("quality"))
        self.track_record = TrackRecord(state.get("track_record"))
        self._apply_aliases()

    def state(self) -> State:
        return {
            "bayes": self._bayes.state(),
            "decision": self._decision.state(),
            "clock": self._clock.state(),
            "serial": self._serial,
            "history": self.history.state(),
            "quality": self.quality.state(),
            "track_record": self.track_record.state(),
        }

    @property
    def examples(self) -> int:
        return sum(self.classes.support.tolist())

    @property
    def definitions(self) -> Mapping[str, dict[str, Any]]:
        """Of the features, in the order in which receipts and explanations number them."""
        return self._bayes.definitions

    @property
    def temperature(self) -> float:
        return self._decision.temperature if self.spec.calibrate else 1.0

    @property
    def refined(self) -> bool:
        """Whether the blend makes the next decision."""
        return self._decision.refined

    def class_weights(self) -> dict[str, float]:
        return self.classes.weights(self._clock.scale)

    def sizes(self) -> dict[str, Size]:
        return {name: Size(f.size, f.nbytes) for name, f in self._bayes.families.items()}

    def refinement_size(self) -> Size:
        return Size(self._decision.size, self._decision.nbytes)

    @property
    def nbytes(self) -> int:
        """All that counts against `max_memory`."""
        return sum(each.nbytes for each in self._bayes.families.values()) + self._decision.nbytes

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
        known = np.array([*map(self.classes.register, batch.labels)], np.int64)
        slots = len(self.classes)
        k = max(min(request.top_k or slots, slots), 2)
        scores = unranked(n, k, slots, len(self.definitions), request.distributions)
        plan = _blank_plan(batch, request, ageing, scores.ticks, receipts.serials, origins)
        self._serial = blocks.fill_plan(plan, known, batch.classes, self._serial)
        if request.explained is not None:
            scores = scores._replace(explanations=unexplained(n, request.terms))
        BatchPass(
            bayes=self._bayes,
            decision=self._decision,
            calibrate=self.spec.calibrate,
            columns=batch.columns,
            listed=request.listed,
            readings=self._decision.encoder.read(batch.columns),
            plan=plan,
            portions=receipts.portions,
            scores=scores,
        ).run()
        return Result(scores, plan.slots, receipts)

    def _apply_aliases(self) -> None:
        for key, label in self.classes.aliases.items():
            source, target = self.classes.slot_of(key), self.classes.find(label)
            if source != NONE and target == NONE:
                self.classes.respell(source, self.classes.resolve(label))
            elif source not in (NONE, target) and self.classes.support[source]:
                self._merge(source, target)

    def _merge(self, source: int, target: int) -> None:
        if self._bayes.admit(target):
            self._decision.widen(self._bayes.width)
        support = self.classes.support
        self._decision.merge(source, target, support[source] / (support[source] + support[target]))
        self._bayes.merge(source, target)
        self.quality.merge(source, target)


def _blank_plan(
    batch: Batch, request: Request, ageing: Ageing, ticks: Ints, serials: Ints, origins: Ints
) -> Plan:
    numbers, marks = np.empty((2, len(ticks)), np.int64), np.zeros((3, len(ticks)), np.bool_)
    return Plan(
        scored=marks[0],
        reported=batch.scored,
        wanted=marks[1],
        slots=numbers[0],
        signs=numbers[1],
        gains=ageing.gains,
        scales=ageing.scales,
        weights=batch.weights,
        freshness=ageing.freshness,
        positions=ageing.positions,
        ticks=ticks,
        serials=serials,
        origins=origins,
        explained=marks[2] if request.explained is None else request.explained,
    )
