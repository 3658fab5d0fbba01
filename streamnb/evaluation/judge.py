"""A model that hands each prediction, with its label, to a scorecard."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamnb.config import OutputSection
from streamnb.evaluation.scorecard import Forecasts, Scorecard
from streamnb.model.batch import Batch, Bools, Ints
from streamnb.model.calibration import TEMPERATURES, gaps_of
from streamnb.model.model import Model, Opinion, Scores
from streamnb.model.settings import Settings
from streamnb.state.snapshot import Snapshot

WEIGHTLESS = 5e-324
"""The weight of a row that is judged but not learned."""


class JudgedModel(Model):
    """Starts empty and learns, or starts from a snapshot and stays as it is."""

    def __init__(self, settings: Settings, snapshot: Snapshot | None = None) -> None:
        super().__init__(settings, snapshot.model(settings).state() if snapshot else None)
        self.frozen = snapshot is not None
        self.scorecard = Scorecard()

    def process(
        self,
        batch: Batch,
        output: OutputSection,
        published: Bools,
        earlier: Mapping[int, Opinion | int] | None = None,
    ) -> Scores:
        learned = np.where(self.frozen | (batch.weights == WEIGHTLESS), 0.0, batch.weights)
        nothing = np.zeros_like(published)  # what is not published is not explained either
        scores = super().process(replace(batch, weights=learned), output, nothing, earlier)
        if len(rows := np.flatnonzero(batch.weights)):
            signs = np.sign(batch.weights[rows]).astype(np.int64)
            self.scorecard.add(_forecasts(scores, rows, earlier or {}), batch.classes[rows], signs)
        return scores


def _forecasts(scores: Scores, rows: Ints, earlier: Mapping[int, Opinion | int]) -> Forecasts:
    """What was predicted for these rows: just now, or for a late label, when its event came."""
    opinions = [earlier.get(row, row) for row in rows.tolist()]
    origins = np.array([each if isinstance(each, int) else 0 for each in opinions], np.int64)
    gaps = gaps_of(scores.log.scores, origins)
    predicted, temperatures = scores.predicted[origins], scores.temperatures[origins]
    for place, opinion in enumerate(opinions):
        if isinstance(opinion, Opinion):
            kept = np.frombuffer(opinion.gaps, "<f4")  # in one model a class keeps its slot
            gaps[place, : len(kept)], gaps[place, len(kept) :] = kept, -np.inf
            predicted[place], temperatures[place] = opinion.predicted, opinion.temperature
    return Forecasts(predicted, gaps / TEMPERATURES[temperatures, None])
