"""The prior and one family for each feature, run over a batch in exact order."""

from typing import NamedTuple

import numpy as np

from streamnb.config import BinaryFeature, BitsFeature, Feature, NumberFeature, TokenFeature
from streamnb.model.batch import Batch, Bools, Floats, Ints, Plan
from streamnb.model.bernoulli import Bernoulli
from streamnb.model.classes import Classes
from streamnb.model.explain import Explanation, explain
from streamnb.model.family import Family, State
from streamnb.model.forgetting import Clock
from streamnb.model.gaussian import Gaussian
from streamnb.model.multinomial import Multinomial
from streamnb.model.settings import Settings


class LogScores(NamedTuple):
    """For each row, from the model as it stood just before that row."""

    scores: Floats
    """(n, slots) Minus infinity for a class that held nothing, and in a row that is not scored."""
    evidence: Ints
    examples: Ints
    explanations: dict[int, Explanation]


class NaiveBayes:
    def __init__(self, settings: Settings, state: State | None = None) -> None:
        self.classes = Classes(settings.model.case_sensitive)
        self.clock = Clock(settings.model.half_life)
        self._width = 0
        stored: State = {}
        if state is not None:
            self.classes.load(state["classes"])
            self.clock.half_life, self.clock.values = state["half_life"], state["clock"]
            self.clock.retune(settings.model.half_life)
            self._width, stored = state["width"], state["features"]
        self.generation: int = state["generation"] if state else 0
        """Goes up whenever a model that has classes gains a feature or leaves a half-life."""
        retuned = bool(state and state["half_life"] not in (None, settings.model.half_life))
        if len(self.classes) and (retuned or not settings.features.keys() <= stored.keys()):
            self.generation += 1
        self.retuned: int = state["retuned"] if state and not retuned else self.generation
        """The generation before which stamps are those of another clock."""
        self.begun: dict[str, int] = {
            name: state["begun"][name] if state and name in stored else self.generation
            for name in settings.features
        }
        """The generation in which each feature's tables were empty."""
        shares = sum(isinstance(feature, TokenFeature) for feature in settings.features.values())
        budget = settings.model.max_memory // max(shares, 1)
        self.families = {
            name: self._family(feature, budget, stored.get(name))
            for name, feature in settings.features.items()
        }

    def _family(self, feature: Feature, budget: int, state: State | None) -> Family:
        family: Family
        if isinstance(feature, NumberFeature):
            family = Gaussian(feature)
        elif isinstance(feature, BinaryFeature | BitsFeature):
            family = Bernoulli(feature)
        else:
            family = Multinomial(feature, budget)
        if state is None:
            family.widen(self._width)
        else:
            family.load(state)
        return family

    @property
    def examples(self) -> int:
        return int(self.classes.support.sum())

    def process(self, batch: Batch, explained: Bools | None = None) -> LogScores:
        """Score each row, then learn it.

        Given the labels, features are independent, so each family makes its own pass. The passes
        meet only at a pause, between scoring a row and learning it, where the tables can be
        read for explanations, widened for a new class, or aged into a new epoch.
        """
        n, epoch = len(batch.score), self.clock.epoch
        signs = np.sign(batch.weights).astype(np.int64)
        examples = self.examples + np.cumsum(signs) - signs
        ageing = self.clock.advance(batch.weights, batch.times)
        scores, evidence = np.full((n, len(self.classes)), -np.inf), np.zeros(n, np.int64)
        score = batch.score.copy()
        plan = Plan(score, batch.classes, signs, ageing.gains, ageing.scales, scores, evidence)
        wanted = np.flatnonzero(explained) if explained is not None else signs[:0]
        explanations: dict[int, Explanation] = {}

        def run(start: int, stop: int) -> None:
            self._pass(batch, plan, start, stop)
            if explained is not None:
                rows = start + np.flatnonzero(explained[start:stop] & score[start:stop])
                explanations.update(explain(self.families, self.classes, batch, plan, rows))

        start = 0
        for row in self._pauses(plan, np.diff(ageing.epochs, prepend=epoch), wanted):
            sign, signs[row] = signs[row], 0
            run(start, row + 1)
            self._widen(batch.classes[row])
            self._age(int(ageing.epochs[row]) - epoch)
            start, epoch, signs[row], score[row] = row, int(ageing.epochs[row]), sign, False
        run(start, n)
        return LogScores(scores, evidence, examples, explanations)

    def _pauses(self, plan: Plan, elapsed: Ints, explained: Ints) -> list[int]:
        learned = np.flatnonzero(plan.signs)
        widest = np.maximum.accumulate(np.maximum(plan.classes[learned], self._width - 1))
        pause = (np.diff(widest, prepend=self._width - 1) > 0) | (elapsed[learned] > 0)
        following = np.searchsorted(learned, explained)
        pause[following[following < len(learned)]] = True
        return list(map(int, learned[pause]))

    def _pass(self, batch: Batch, plan: Plan, start: int, stop: int) -> None:
        self.classes.process(plan, start, stop)
        for name, family in self.families.items():
            if name in batch.columns:
                family.process(batch.columns[name], plan, start, stop)

    def _widen(self, slot: int) -> None:
        if slot >= self._width:
            while slot >= self._width:
                self._width += max(2, self._width // 4)
            for family in self.families.values():
                family.widen(self._width)

    def _age(self, epochs: int) -> None:
        if epochs:
            self.classes.age(epochs)
            for family in self.families.values():
                family.age(epochs)

    def state(self) -> State:
        return {
            "classes": self.classes.state(),
            "half_life": self.clock.half_life,
            "clock": self.clock.values.copy(),
            "width": self._width,
            "generation": self.generation,
            "retuned": self.retuned,
            "begun": dict(self.begun),
            "features": {name: family.state() for name, family in self.families.items()},
        }
