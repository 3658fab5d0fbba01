"""Scores to predictions in JSON. `schema` describes the same messages for their readers."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.events.explanation import readable
from streamnb.events.sources import Sources
from streamnb.events.template import NOTHING, Template
from streamnb.model.batch import Ints
from streamnb.model.classes import Classes
from streamnb.model.model import Scores
from streamnb.model.ranking import NONE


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
    sources: Sources | None,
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
        *(_source(out, sources, rows) if sources else ()),
        _labels(out, classes, pick(events.labels, rows)),
    ]
    if config.output.explain:
        explanations = list(map(scores.log.explanations.get, scored.tolist()))
        terms = list(map(readable, repeat(config), pick(events.documents, rows), explanations))
        priors = out.json([found and found.prior for found in explanations])
        prior = np.column_stack([np.full(len(rows), out.text(',"prior_weight":')), priors])
        prior[[found is None for found in explanations]] = NOTHING
        parts += [',"explanation":', out.json(terms), prior]
    return out.render(len(rows), [*parts, "}"])


def _source(out: Template, sources: Sources, rows: Ints) -> list[str | Ints]:
    heads = np.array([out.text(f',"source":{head}') for head in sources.heads])
    return [heads[sources.which[rows]], out.json(pick(sources.numbers, rows)), "}"]


def _labels(out: Template, classes: Classes, labels: Sequence[str | None]) -> Ints:
    """A label is shown as its class is spelled."""
    pieces: dict[str | None, int] = {None: NOTHING}
    for label in filter(None, set(labels)):
        slot = classes.find(label)
        spelled = msgspec.json.encode(label if slot is None else classes.labels[slot]).decode()
        pieces[label] = out.text(f',"label":{spelled}')
    return np.fromiter(map(pieces.__getitem__, labels), np.int64, len(labels))
