"""The whole model: naive Bayes, its calibration, and the record of how well it does."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from streamnb.config import OutputSection
from streamnb.model.batch import Batch, Bools, Floats, Ints, Singles
from streamnb.model.calibration import RAW, TEMPERATURES, Calibrator, gaps_of, losses_of
from streamnb.model.classes import DIGEST_BYTES
from streamnb.model.family import State
from streamnb.model.naive_bayes import LogScores, NaiveBayes
from streamnb.model.quality import Quality
from streamnb.model.ranking import NONE, best, probabilities
from streamnb.model.settings import Settings


class Opinion(msgspec.Struct, array_like=True, gc=False):
    """A prediction, kept until its label comes, in a form that any worker can read."""

    classes: bytes
    """The digests of the classes, end to end."""
    gaps: bytes
    predicted: int
    temperature: int


class Verdicts(NamedTuple):
    """How the prediction fared, for each row of a batch that is learned or taken back."""

    predicted: Ints
    loss: Singles
    """The log loss of the probabilities as they were given."""
    losses: Singles
    """(rows, 29) What the loss would have been at each temperature."""


@dataclass
class Scores:
    """For each row of a batch."""

    log: LogScores
    top: Ints
    """(n, k) The slots of the best classes, best first, padded with NONE."""
    probabilities: Floats
    """(n, k)"""
    predicted: Ints
    """The best slot, or NONE where there is none or it is too unlikely."""
    temperatures: Ints
    verdicts: Verdicts


class Model:
    def __init__(self, settings: Settings, state: State | None = None) -> None:
        self.settings = settings
        self.bayes = NaiveBayes(settings, state and state["bayes"])
        self.calibrator = Calibrator(state["calibration"] if state else None)
        self.quality = Quality(state and state["quality"])

    @staticmethod
    def of(state: State, settings: Settings | None = None) -> "Model":
        """The model in `state`. Under other settings, it keeps the features that they share."""
        stored = Settings.model_validate(state["settings"])
        settings = settings or stored
        kept = {name: state["bayes"]["features"][name] for name in settings.shared_with(stored)}
        return Model(settings, state | {"bayes": state["bayes"] | {"features": kept}})

    @property
    def temperature(self) -> float:
        return self.calibrator.temperature if self.settings.model.calibrate else 1.0

    def under(self, settings: Settings) -> "Model":
        same = settings == self.settings and list(settings.features) == list(self.bayes.families)
        return self if same else Model.of(self.state(), settings)

    def state(self) -> State:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "bayes": self.bayes.state(),
            "calibration": self.calibrator.totals.copy(),
            "quality": self.quality.state(),
        }

    def process(
        self,
        batch: Batch,
        output: OutputSection,
        published: Bools,
        earlier: Mapping[int, Opinion | int] | None = None,
    ) -> Scores:
        """Score, judge and learn the rows of a batch.

        A learned row is judged by its own scores, unless `earlier` gives the prediction that was
        made for it before: a kept one, or that of an earlier row of this batch.
        """
        log = self.bayes.process(batch, published if output.explain else None)
        taught = np.flatnonzero(batch.weights)
        origins, kept = taught.copy(), {}
        for place, row in enumerate(taught.tolist() if earlier else ()):
            opinion = (earlier or {}).get(row, row)
            if isinstance(opinion, int):
                origins[place] = opinion
            else:
                kept[place] = opinion
        gaps = gaps_of(log.scores, origins)
        recalled = self._recall(kept, gaps)
        losses = losses_of(gaps, batch.classes[taught])
        choices = self.calibrator.fold(losses, batch.weights[taught] > 0)
        temperatures = choices[np.searchsorted(taught, np.arange(len(published)))]
        if not self.settings.model.calibrate:
            temperatures[:] = RAW
        top, shares, predicted = self._rank(log.scores, temperatures, output)
        log.evidence[top[:, 0] == NONE] = 0
        given = np.column_stack([predicted[origins], temperatures[origins]])
        given[list(kept)] = recalled
        loss = losses[np.arange(len(taught)), given[:, 1]]
        verdicts = Verdicts(given[:, 0].copy(), loss, losses)
        self._record(batch.classes[taught], batch.weights[taught], verdicts)
        return Scores(log, top, shares, predicted, temperatures, verdicts)

    def replay(self, batch: Batch, verdicts: Verdicts) -> None:
        """Learn rows that have been scored and judged elsewhere."""
        self.bayes.process(batch)
        self.calibrator.fold(verdicts.losses, batch.weights > 0)
        self._record(batch.classes, batch.weights, verdicts)

    def opinions(self, scores: Scores, rows: list[int]) -> list[Opinion]:
        """The predictions of these rows, to be judged when their labels come."""
        gaps = gaps_of(scores.log.scores, np.array(rows, np.int64)).astype("<f4")
        classes = b"".join(self.bayes.classes.digests)[: gaps.shape[1] * DIGEST_BYTES]
        given = zip(
            gaps, scores.predicted[rows].tolist(), scores.temperatures[rows].tolist(), strict=True
        )
        return [
            Opinion(classes, row.tobytes(), slot, temperature) for row, slot, temperature in given
        ]

    def _rank(
        self, scores: Floats, temperatures: Ints, output: OutputSection
    ) -> tuple[Ints, Floats, Ints]:
        slots = scores.shape[1]
        top = best(scores, self.bayes.classes.ranks, max(2, min(output.top_k or slots, slots)))
        shares = probabilities(scores, TEMPERATURES[temperatures], top)
        predicted = top[:, 0].copy()
        if output.min_probability:
            predicted[(shares[:, 0] < output.min_probability) | (top[:, 1] == NONE)] = NONE
        return top, shares, predicted

    def _recall(self, kept: dict[int, Opinion], gaps: Singles) -> Ints:
        """Write kept scores into `gaps`. Returns the predicted slot and the temperature of each."""
        slots: dict[bytes, Ints] = {}
        given = np.empty((len(kept), 2), np.int64)
        spare = np.empty(gaps.shape[1] + 1, np.float32)  # its last place takes unknown classes
        for i, (place, opinion) in enumerate(kept.items()):
            if opinion.classes not in slots:
                slots[opinion.classes] = self._slots_of(opinion.classes)
            here = slots[opinion.classes]
            spare[:] = -np.inf
            spare[here[:-1]] = np.frombuffer(opinion.gaps, "<f4")
            if spare[-1] > -np.inf:  # a rollback has removed a class that was scored
                spare[:] = -np.inf
            gaps[place], given[i] = spare[:-1], (here[opinion.predicted], opinion.temperature)
        return given

    def _slots_of(self, digests: bytes) -> Ints:
        """The slot of each class, and then NONE, so that an index of NONE gives NONE."""
        starts = range(0, len(digests) + 1, DIGEST_BYTES)
        known = self.bayes.classes.digests
        return np.array([known.get(digests[i : i + DIGEST_BYTES], NONE) for i in starts])

    def _record(self, classes: Ints, weights: Floats, verdicts: Verdicts) -> None:
        if len(classes):
            signs, slots = np.sign(weights).astype(np.int64), len(self.bayes.classes)
            self.quality.fold(classes, verdicts.predicted, verdicts.loss, signs, slots)
