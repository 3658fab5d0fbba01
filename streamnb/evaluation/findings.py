"""What an evaluation finds for one label field: of one model, or of all the tenants' together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Ints, Singles
from streamnb.evaluation.familiarity import FamiliarityCost
from streamnb.evaluation.mistakes import ConfidentMistakes
from streamnb.evaluation.scorecard import Scorecard
from streamnb.evaluation.tenants import worst_tenants
from streamnb.fields.field import pick
from streamnb.model.figures import report_of
from streamnb.model.quality import Quality, Verdicts
from streamnb.pipeline.router import Pass

_MOST_RANKED = 200  # classes of all the tenants. Ranking takes 100 kB, and time, for each.


class Findings:
    def __init__(self, is_late: bool) -> None:
        """`is_late` if labels come through the join, which does not keep the familiarity."""
        self._familiarity = None if is_late else FamiliarityCost()
        self._scorecard, self._mistakes = Scorecard(), ConfidentMistakes()
        self.labels: list[str] = []
        """By the slots of the scorecard."""

    def add(self, done: Pass, lines: Sequence[int], files: Sequence[str]) -> None:
        """`lines` and `files` are those of the whole batch."""
        judged, scores = done.outcome.judged, done.outcome.predictions.scores
        if len(judged.rows) == 0:
            return
        self._score(done)
        self._mistakes.add(done, pick(lines, done.rows), pick(files, done.rows))
        if self._familiarity:
            self._familiarity.add(judged.verdicts, scores.familiarity[judged.rows])

    def end_batch(self) -> None:
        """All the passes of a batch have been added."""

    def report(self, chosen: str | None) -> dict[str, Any]:
        report = self._scorecard.report(self.labels, chosen)
        costs = self._familiarity.rows(report["examples"]) if self._familiarity else []
        return report | {"at_familiarity": costs, "confident_mistakes": self._mistakes.report()}

    def _score(self, done: Pass) -> None:
        judged, self.labels = done.outcome.judged, done.model.classes.labels
        self._scorecard.add(judged.verdicts, len(self.labels), judged.distributions)


class _Waiting(NamedTuple):
    """One tenant's verdicts in a batch."""

    places: Ints
    """About where in the batch each came."""
    verdicts: Verdicts
    slots: Ints
    """For each slot of the tenant's model, the common one."""
    logs: Singles


class PooledFindings(Findings):
    """Classes of one name count as one, whichever tenant they belong to."""

    def __init__(self, is_late: bool) -> None:
        super().__init__(is_late)
        self._slots: dict[str, int] = {}  # by the class's key
        self._common = defaultdict[str, list[int]](list)  # by tenant, and its model's slot
        self._tenants = defaultdict[str, Quality](Quality)
        self._waiting: list[_Waiting] = []

    def end_batch(self) -> None:
        """The scorecard gets the verdicts in the order of the input, and all in one call."""
        if not self._waiting:
            return
        places, verdicts, _, _ = zip(*self._waiting, strict=True)
        order = np.concatenate(places).argsort(kind="stable")
        logs = None
        if len(self.labels) <= _MOST_RANKED:
            logs = np.concatenate(list(map(self._widened, self._waiting)))[order]
        self._scorecard.add(Verdicts.chained(verdicts).take(order), len(self.labels), logs)
        self._waiting = []

    def report(self, chosen: str | None) -> dict[str, Any]:
        """The baselines are those of each tenant alone, and so is any sorting."""
        counts = {
            tenant: own.counts([self.labels[slot] for slot in self._common[tenant]])
            for tenant, own in self._tenants.items()
        }
        alone = report_of(counts.values())["overall"]
        baselines = {key: alone[key] for key in ("majority_baseline", "previous_label_baseline")}
        tenants = {"tenants": worst_tenants(counts, "overall"), "sorted_by_class": False}
        return super().report(chosen) | baselines | tenants

    def _score(self, done: Pass) -> None:
        judged, classes = done.outcome.judged, done.model.classes
        common = self._common[done.key.tenant]
        for label in classes.labels[len(common) :]:
            common.append(self._slots.setdefault(classes.key(label), len(self.labels)))
            if common[-1] == len(self.labels):
                self.labels.append(label)
        self._tenants[done.key.tenant].update(judged.verdicts, len(common))
        slots = np.array(common)
        places = np.append(done.rows, NONE)[done.outcome.work.rows]
        places = np.maximum.accumulate(places)[judged.rows]  # a late label has no row of its own
        verdicts = judged.verdicts.renumbered(slots)
        self._waiting.append(_Waiting(places, verdicts, slots, judged.distributions))

    def _widened(self, own: _Waiting) -> Singles:
        logs = np.full((len(own.logs), len(self.labels)), -np.inf, np.float32)
        logs[:, own.slots] = own.logs
        return logs
