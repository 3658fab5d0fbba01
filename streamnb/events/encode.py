"""Decisions to predictions in JSON. `schema` describes the same messages for their readers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from streamnb.config import Config
from streamnb.events import explanation
from streamnb.events.decode import Events
from streamnb.events.fields import pick
from streamnb.events.sources import Sources
from streamnb.events.template import NOTHING, Template
from streamnb.model.arrays import NONE, Floats, Ints
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes
from streamnb.model.columns import Column


class Predictions(NamedTuple):
    """What is to be published."""

    rows: Ints
    """Those of the events, ascending."""
    scored: Ints
    """For each of them, its row in all that follows."""
    columns: Mapping[str, Column]
    scores: Scores
    answers: Ints
    """The slot of the class to name, or NONE."""
    probabilities: Floats
    """NaN for none."""


def encode(
    config: Config, classes: Classes, events: Events, made: Predictions, sources: Sources | None
) -> list[bytes]:
    rows, scored, columns, scores, answers, probabilities = made
    if len(rows) == 0:
        return []
    out = Template()
    names = out.json([*classes.labels, None])  # the slot NONE is the last
    listed = scores.top[scored, : config.output.top_k or None]
    k = listed.shape[1]
    log_scores = _mapping(out, names, listed, scores.log_scores[scored, :k])
    shares = _mapping(out, names, listed, scores.probabilities[scored, :k])
    refined = out.json([False, True])[scores.refined[scored].view(np.uint8)]
    parts: list[str | Ints] = [
        *('{"id":', out.json(pick(events.ids, rows))),
        *(',"prediction":', names[answers[scored]]),
        *(',"probability":', out.json(probabilities[scored].tolist())),  # NaN is spelled null
        *(',"log_scores":{', log_scores),
        *('},"probabilities":{', shares),
        *('},"evidence":', out.json(scores.evidence[scored].tolist())),
        *(',"model":{"examples":', out.json(scores.examples[scored].tolist())),
        *(',"refined":', refined, "}"),
    ]
    if sources is not None:
        parts += _source(out, sources, rows)
    parts.append(_labels(out, classes, pick(events.labels, rows)))
    if scores.explanations is not None:
        parts += explanation.parts(out, config, events, rows, columns, scores.explanations, scored)
    return out.render(len(rows), [*parts, "}"])


def _mapping(out: Template, names: Ints, slots: Ints, values: Floats) -> Ints:
    """(n, k, 4) For each class: a comma, its name, a colon and its value."""
    members = np.empty((*slots.shape, 4), np.int64)
    members[:, :, 0] = out.text(",")
    members[:, 0, 0] = NOTHING
    members[:, :, 1] = names[slots]
    members[:, :, 2] = out.text(":")
    members[:, :, 3] = out.json(values.ravel().tolist()).reshape(slots.shape)
    members[slots == NONE] = NOTHING
    return members


def _source(out: Template, sources: Sources, rows: Ints) -> list[str | Ints]:
    heads = np.array([out.text(f',"source":{head}') for head in sources.heads])
    return [heads[sources.which[rows]], out.json(pick(sources.numbers, rows)), "}"]


def _labels(out: Template, classes: Classes, labels: Sequence[str | None]) -> Ints:
    """A label is shown as its class is spelled."""
    pieces: dict[str | None, int] = {None: NOTHING}
    for label in filter(None, set(labels)):
        spelled = msgspec.json.encode(classes.resolve(label)).decode()
        pieces[label] = out.text(f',"label":{spelled}')
    return np.fromiter(map(pieces.__getitem__, labels), np.int64, len(labels))
