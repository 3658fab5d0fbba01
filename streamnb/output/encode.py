"""Decisions to messages, and those to JSON.

The fields are iterators, so a message's objects are made just before it is written, and freed just
after. That takes half as long as making each field for a whole batch, which outgrows the cache.
"""

from collections.abc import Iterable, Mapping, Sequence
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

_to_lines = msgspec.json.Encoder().encode_lines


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
    return _to_lines(messages).split(b"\n")[:-1]


def event_fields(events: Events, rows: Ints, sources: Sources | None) -> Fields:
    """What a prediction repeats of its event, whatever any model says."""
    fields: Fields = {"id": pick(events.ids, rows)}
    if events.tenants:
        fields["tenant"] = pick(events.written_tenants, rows)
    if sources is not None:
        fields["source"] = sources(rows)
    if events.included:
        fields["event"] = events.included_in(rows)
    return fields


def answer_fields(config: Config, classes: Classes, events: Events, made: Predictions) -> Fields:
    """What one model says of the events."""
    rows, scored, scores = made.rows, made.scored, made.scores
    names = np.array([*classes.labels, None], object)  # the slot NONE is the last
    listed = scored, slice(config.output.top_k or None)
    keys = names[scores.top[listed]].ravel().tolist()
    fields: Fields = {
        "prediction": names[made.answers[scored]].tolist(),
        "probability": _or_none(made.probabilities[scored]),
        "log_scores": _by_class(keys, scores.log_scores[listed]),
        "probabilities": _by_class(keys, scores.probabilities[listed]),
        "familiarity": _or_none(scores.familiarity[scored]),
        "evidence": scores.evidence[scored].data,
        "model": map(ModelState, scores.examples[scored].data, scores.refined[scored].tolist()),
    }
    if any(labels := pick(events.labels, rows)):
        fields["label"] = _as_spelled(classes, labels)
    if len((explained := scores.explanations).priors):
        fields["explanation"] = readable(config, events, rows, made.columns, explained, scored)
        fields["prior_weight"] = _or_none(explained.priors[scored])
    return fields


def _by_class(keys: list[str | None], values: Floats) -> Iterable[dict[Any, float]]:
    """An object for each row of the values. A key is None for a lack of classes."""
    members = zip(keys, values.ravel().data, strict=True)
    objects = map(dict, zip(*[members] * values.shape[1], strict=False))
    return objects if all(keys) else map(_without_none, objects)


def _without_none(members: dict[Any, float]) -> dict[Any, float]:
    members.pop(None, None)
    return members


def _or_none(values: Floats) -> Iterable[float | None]:
    """None in place of NaN."""
    return (value if value == value else None for value in values.data)


def _as_spelled(classes: Classes, labels: Sequence[str | None]) -> Iterable[str | None]:
    spelled = {label: label and classes.resolve(label) for label in set(labels)}
    return map(spelled.__getitem__, labels)
