"""The parts of a model that learn from each example, and so have a column for each class."""

from streamnb.compiled.arrays import State
from streamnb.model.bayes.naive_bayes import NaiveBayes
from streamnb.model.decision.calibration import Calibrator
from streamnb.model.decision.label_order import LabelOrder
from streamnb.model.decision.refinement import Refinement
from streamnb.model.history import History
from streamnb.model.spec import Spec


class Learners:
    def __init__(self, spec: Spec, bayes: NaiveBayes, history: History, state: State) -> None:
        self.bayes = bayes
        self.order = LabelOrder(state.get("order"))
        self.order.widen(bayes.width)
        self.calibrator = Calibrator(spec.calibrate, spec.refine, state.get("calibration"))
        self.refinement: Refinement | None = None
        self.views = 0
        """How many the families give to the refinement."""
        if spec.refine:
            self.views = sum(family.views for family in bayes.families.values())
            self.refinement = Refinement(
                bayes.families,
                history.begun,
                bayes.budget.cues,
                bayes.width,
                state.get("refinement"),
            )

    def admit(self, slot: int) -> None:
        """Make room for a class that is about to be learned."""
        width = self.bayes.width
        self.bayes.admit(slot)
        if self.bayes.width > width:
            self.order.widen(self.bayes.width)
            if self.refinement is not None:
                self.refinement.widen(self.bayes.width)

    def merge(self, source: int, target: int) -> None:
        self.admit(target)
        if self.refinement is not None:
            support = self.bayes.classes.support
            share = support[source] / (support[source] + support[target])
            self.refinement.merge(source, target, share)
        self.bayes.merge(source, target)
        self.order.merge(source, target)

    def state(self) -> State:
        return {
            "bayes": self.bayes.state(),
            "order": self.order.state(),
            "refinement": self.refinement and self.refinement.state(),
            "calibration": self.calibrator.state(),
        }
