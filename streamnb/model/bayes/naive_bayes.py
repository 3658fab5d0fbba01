"""The prior and one family for each feature, run over a block of rows in exact order."""

from collections.abc import Mapping

import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import Floats, Ints, State
from streamnb.model import budget
from streamnb.model.classes import Classes
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.spec import Spec


class NaiveBayes:
    def __init__(self, spec: Spec, state: State | None) -> None:
        self.classes = Classes(spec, state and state["classes"])
        self.slots: int = state["slots"] if state else 0
        """The classes up to the last that has been learned. Only these are scored."""
        self.width: int = state["width"] if state else 0
        """How many classes the tables have room for."""
        self.definitions = {name: each.definition() for name, each in spec.features.items()}
        self.families = {name: each.family() for name, each in spec.features.items()}
        self.budget = budget.share(spec.max_memory, self.families.values())
        stored = state["features"] if state else {}
        self.kept = [n for n, d in self.definitions.items() if n in stored and stored[n][0] == d]
        """The features whose tables were stored, and still mean the same."""
        for name, family in self.families.items():
            tables = stored[name][1] if name in self.kept else None
            family.start(self.budget.each[family.grows_with], self.width, tables)

    def process(
        self,
        columns: Mapping[str, Column],
        plan: Plan,
        block: Block,
        traces: list[Trace],
        examples: Ints,
        epochs: int,
    ) -> Floats:
        """Score each row, then learn it. Returns the log priors, and leaves the scores in `block`.

        Given the labels, features are independent, so each family makes its own pass. A block in
        which `epochs` pass has one row, which is scored in the old units and learned in the new.
        """
        scoring = plan._replace(signs=np.zeros_like(plan.signs)) if epochs else plan
        priors = self._pass(columns, scoring, block, traces, examples)
        if epochs:
            self.age(epochs)
            nothing = np.zeros_like(plan.scored)
            learning = plan._replace(scored=nothing, wanted=nothing)
            self._pass(columns, learning, block, traces, examples)
        return priors

    def _pass(
        self,
        columns: Mapping[str, Column],
        plan: Plan,
        block: Block,
        traces: list[Trace],
        examples: Ints,
    ) -> Floats:
        self.classes.process(plan, block, examples)
        priors = block.scores.copy()
        for (name, family), trace in zip(self.families.items(), traces, strict=True):
            if name in columns:
                family.process(columns[name], plan, block, trace)
        return priors

    def admit(self, slot: int) -> bool:
        """Make room for a class that is about to be learned. Returns whether the width grew."""
        self.slots = max(self.slots, slot + 1)
        if self.slots <= self.width:
            return False
        while self.slots > self.width:
            self.width += max(2, self.width // 4)
        for family in self.families.values():
            family.widen(self.width)
        return True

    def age(self, epochs: int) -> None:
        self.classes.age(epochs)
        for family in self.families.values():
            family.age(epochs)

    def merge(self, source: int, target: int) -> None:
        self.classes.merge(source, target)
        for family in self.families.values():
            family.merge(source, target)

    def state(self) -> State:
        tables = {n: [self.definitions[n], family.state()] for n, family in self.families.items()}
        return {
            "classes": self.classes.state(),
            "slots": self.slots,
            "width": self.width,
            "features": tables,
        }
