"""Decisions to messages, a field at a time, and those to JSON."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from operator import setitem
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamnb.columns import Column
from streamnb.compiled.arrays import Floats, Ints
from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.fields.field import pick
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes
from streamnb.output.explanation import readable
from streamnb.output.messages import Fields, ModelState, Sources

_to_json = msgspec.json.Encoder().encode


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


def encode(messages: Iterable[msgspec.Struct]) -> list[bytes]:
    return list(map(_to_json, messages))


def event_fields(events: Events, rows: Ints, sources: Sources | None) -> Fields:
    """What a prediction repeats of its event, whatever any model says."""
    fields: Fields = {"id": pick(events.ids, rows)}
    if events.tenants:
        fields["tenant"] = pick(events.written_tenants, rows)
    if sources is not None:
        fields["source"] = pick(sources, rows)
    if events.included:
        fields["event"] = events.included_in(rows)
    return fields


def answer_fields(config: Config, classes: Classes, events: Events, made: Predictions) -> Fields:
    """What one model says of the events."""
    rows, scored, scores = made.rows, made.scored, made.scores
    names = np.array([*classes.labels, None], object)  # the slot NONE is the last
    listed = scored, slice(config.output.top_k or None)
    top = scores.top[listed]
    keys = names[top.T].ravel().tolist()
    examples, refined = scores.examples[scored].tolist(), scores.refined[scored].tolist()
    fields: Fields = {
        "prediction": names[made.answers[scored]].tolist(),
        "probability": _or_none(made.probabilities[scored]),
        "log_scores": _by_class(keys, scores.log_scores[listed]),
        "probabilities": _by_class(keys, scores.probabilities[listed]),
        "familiarity": _or_none(scores.familiarity[scored]),
        "evidence": scores.evidence[scored].tolist(),
        "model": map(ModelState, examples, refined),
    }
    if any(events.labels):
        fields["label"] = _as_spelled(classes, pick(events.labels, rows))
    if (explained := scores.explanations) is not None:
        fields["explanation"] = readable(config, events, rows, made.columns, explained, scored)
        fields["prior_weight"] = _or_none(explained.priors[scored])
    return fields


def _by_class(keys: list[str | None], values: Floats) -> list[dict[Any, float]]:
    """An object for each row. `keys` go column by column, with None for a lack of classes.

    Filling them all in one pass takes half as long as making each from its row.
    """
    objects: list[dict[Any, float]] = [{} for _ in range(len(values))]
    deque(map(setitem, cycle(objects), keys, values.T.ravel().tolist()), maxlen=0)
    for each in objects if None in keys[-len(objects) :] else ():
        each.pop(None, None)
    return objects


def _or_none(values: Floats) -> list[float | None]:
    """None in place of NaN."""
    return [value if value == value else None for value in values.tolist()]


def _as_spelled(classes: Classes, labels: Sequence[str | None]) -> Iterable[str | None]:
    spelled = {label: label and classes.resolve(label) for label in set(labels)}
    return map(spelled.__getitem__, labels)
