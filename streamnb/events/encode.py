"""Scores to predictions in JSON. `schema` describes the same messages for their readers."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType

from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.events.explanation import Term, readable
from streamnb.model.batch import Ints
from streamnb.model.classes import Classes
from streamnb.model.model import Scores
from streamnb.model.ranking import NONE


class Line(Struct, gc=False):
    line: int


class Place(Struct, gc=False):
    topic: str
    partition: int
    offset: int


class _Model(Struct, gc=False):
    examples: int


class _Prediction(Struct, gc=False):
    id: Any
    prediction: str | None
    probability: float | None
    log_scores: dict[str, float]
    probabilities: dict[str, float]
    evidence: int
    model: _Model
    source: Line | Place | UnsetType
    label: str | UnsetType = UNSET
    explanation: list[Term] | UnsetType = UNSET
    prior_weight: float | UnsetType = UNSET


Sources = Sequence[Line | Place | UnsetType]
_encode = msgspec.json.Encoder().encode


def pick(items: Sequence[Any], rows: Ints) -> Sequence[Any]:
    """The items in these rows, which ascend."""
    return items if len(rows) == len(items) else list(map(items.__getitem__, rows.tolist()))


def encode(
    config: Config,
    classes: Classes,
    events: Events,
    rows: Ints,
    scores: Scores,
    scored: Ints,
    sources: Sources,
) -> list[bytes]:
    """The predictions for `rows` of the events, whose scores are in the rows `scored`.

    Each part is built for all rows at once, with `map`, so that no Python runs for each.
    """
    if len(rows) == 0:
        return []
    names = np.array([*classes.labels, None], object)  # the slot NONE is the last
    top, shares = scores.top[scored], scores.probabilities[scored]
    probability = shares[:, 0].astype(object)
    probability[top[:, 1] == NONE] = None
    listed = top[:, : config.output.top_k or None]
    keys = names[listed].tolist()
    for row in np.flatnonzero(listed[:, -1] == NONE).tolist():
        del keys[row][keys[row].index(None) :]
    log_scores = scores.log.scores[scored[:, None], listed] if len(classes) else shares
    parts: list[Iterable[Any]] = [
        pick(events.ids, rows),
        names[scores.predicted[scored]].tolist(),
        probability.tolist(),
        map(dict, map(zip, keys, log_scores.tolist())),
        map(dict, map(zip, keys, shares.tolist())),
        scores.log.evidence[scored].tolist(),
        map(_Model, scores.log.examples[scored].tolist()),
        pick(sources, rows),
        _labels(classes, events, rows),
    ]
    if config.output.explain:
        explanations = list(map(scores.log.explanations.get, scored.tolist()))
        documents = pick(events.documents, rows)
        parts.append(map(readable, repeat(config), documents, explanations))
        parts.append(UNSET if found is None else found.prior for found in explanations)
    return list(map(_encode, map(_Prediction, *parts)))


def _labels(classes: Classes, events: Events, rows: Ints) -> Iterable[str | UnsetType]:
    labels = pick(events.labels, rows)
    spelled: dict[str | None, str | UnsetType] = {None: UNSET}
    for label in set(labels) - {None}:
        slot = classes.find(label)
        spelled[label] = label if slot is None else classes.labels[slot]
    return map(spelled.__getitem__, labels)
