"""Scores to predictions in JSON. `schema` describes the same messages for their readers."""

from collections.abc import Sequence
from itertools import repeat
from operator import is_not
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType

from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.events.explanation import readable
from streamnb.events.template import NOTHING, Template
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


Sources = Sequence[Line | Place | UnsetType]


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
    """The predictions for `rows` of the events, whose scores are in the rows `scored`."""
    if len(rows) == 0:
        return []
    out, top = Template(), scores.top[scored]
    names = out.json([*classes.labels, None])  # the slot NONE is the last
    listed = top[:, : config.output.top_k or None]
    shown = listed != NONE
    at, place = np.nonzero(shown)
    logs, shares = np.zeros((2, *listed.shape), np.int64)
    logs[shown] = out.json(scores.log.scores[scored[at], listed[shown]].tolist())
    shares[shown] = out.json(scores.probabilities[scored[at], place].tolist())
    entries = np.zeros((*listed.shape, 4), np.int64)  # a comma, a key, a colon and a value
    entries[:, 1:, 0], entries[..., 1], entries[..., 2] = (
        out.text(","),
        names[listed],
        out.text(":"),
    )
    entries[~shown] = NOTHING

    def mapping(values: Ints) -> Ints:
        filled = entries.copy()
        filled[..., 3] = values
        return filled

    parts: list[str | Ints] = [
        *('{"id":', out.json(pick(events.ids, rows))),
        *(',"prediction":', names[scores.predicted[scored]]),
        *(',"probability":', np.where(top[:, 1] == NONE, names[NONE], shares[:, 0])),
        *(',"log_scores":{', mapping(logs)),
        *('},"probabilities":{', mapping(shares)),
        *('},"evidence":', out.json(scores.log.evidence[scored].tolist())),
        *(',"model":{"examples":', out.json(scores.log.examples[scored].tolist()), "}"),
        _optional(out, "source", pick(sources, rows)),
        _labels(out, classes, pick(events.labels, rows)),
    ]
    if config.output.explain:
        explanations = list(map(scores.log.explanations.get, scored.tolist()))
        terms = list(map(readable, repeat(config), pick(events.documents, rows), explanations))
        priors = [UNSET if found is None else found.prior for found in explanations]
        parts += [',"explanation":', out.json(terms), _optional(out, "prior_weight", priors)]
    return out.render(len(rows), [*parts, "}"])


def _optional(out: Template, key: str, values: Sequence[Any]) -> Ints:
    given = np.flatnonzero(np.fromiter(map(is_not, values, repeat(UNSET)), np.bool_, len(values)))
    pieces = np.zeros((len(values), 2), np.int64)
    pieces[given, 0], pieces[given, 1] = out.text(f',"{key}":'), out.json(pick(values, given))
    return pieces


def _labels(out: Template, classes: Classes, labels: Sequence[str | None]) -> Ints:
    """A label is shown as its class is spelled."""
    pieces: dict[str | None, int] = {None: NOTHING}
    for label in filter(None, set(labels)):
        slot = classes.find(label)
        spelled = msgspec.json.encode(label if slot is None else classes.labels[slot]).decode()
        pieces[label] = out.text(f',"label":{spelled}')
    return np.fromiter(map(pieces.__getitem__, labels), np.int64, len(labels))
