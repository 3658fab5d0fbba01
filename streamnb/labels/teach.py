"""From the join's steps to the model."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic_core import from_json

from streamnb.engine import Engine
from streamnb.events.decode import read_features
from streamnb.events.fields import Document
from streamnb.labels.join import Step
from streamnb.labels.records import Event
from streamnb.model.batch import Batch
from streamnb.model.model import Model, Scores
from streamnb.model.naive_bayes import NaiveBayes


def batch_of(engine: Engine, items: Sequence[Step | Document], batch: Batch | None = None) -> Batch:
    """One row for each item, in order. This gives each step that learns its stamp.

    The documents are those of the rows of `batch`, which says what to do with them.
    """
    n, bayes = len(items), engine.model.bayes
    steps = [(row, item) for row, item in enumerate(items) if isinstance(item, Step)]
    for _, (_, taught, sign) in steps:
        if sign > 0:
            taught.generation = bayes.generation
    documents = [_document(i, bayes) if isinstance(i, Step) else i for i in items]
    # A held value that the config no longer accepts is left out, like a missing one.
    columns, _ = read_features(engine.config.features, documents, faults={})
    mixed = Batch(columns, np.zeros(n, np.bool_), np.zeros(n, np.int64), np.zeros(n), np.zeros(n))
    if batch is not None:
        own = np.array([not isinstance(item, Step) for item in items], np.bool_)
        mixed.score[own], mixed.classes[own] = batch.score, batch.classes
        mixed.weights[own], mixed.times[own] = batch.weights, batch.times
    for row, (event, taught, sign) in steps:
        assert taught.label is not None
        mixed.classes[row] = bayes.classes.register(taught.label)
        mixed.weights[row], mixed.times[row] = sign * taught.weight, event.time
    stamps = bayes.clock.stamps(mixed.weights, mixed.times).tolist()
    for row, (_, taught, sign) in steps:
        if sign > 0:
            taught.stamp = stamps[row]
        else:
            # If what is left of its weight is unknown, take none: it may be other examples'.
            mixed.times[row] = taught.stamp if taught.generation >= bayes.retuned else -np.inf
    return mixed


def _document(step: Step, bayes: NaiveBayes) -> Document:
    """A table that was begun after the event was learned has nothing of it to take back."""
    document: Document = from_json(step.event.features)
    if step.taught.generation < bayes.generation:
        for name, begun in bayes.begun.items():
            if begun > step.taught.generation:
                document.pop(name, None)
    return document


def keep_opinions(
    model: Model, scores: Scores, events: list[Event], places: Mapping[int, int] | range
) -> None:
    """Replace each event's row number by what was predicted. `places` finds the row's scores."""
    waiting = [(e, places[e.opinion]) for e in events if isinstance(e.opinion, int)]
    opinions = model.opinions(scores, [place for _, place in waiting])
    for (event, _), opinion in zip(waiting, opinions, strict=True):
        event.opinion = opinion
