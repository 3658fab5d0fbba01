"""Decisions to predictions in JSON. `schema` describes the same messages for their readers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from streamnb.columns import Column
from streamnb.compiled.arrays import Floats, Ints
from streamnb.config import Config
from streamnb.events.decode import Events
from streamnb.fields.field import pick
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes
from streamnb.output.explanation import readable
from streamnb.output.sources import Sources
from streamnb.output.template import Template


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
    k = config.output.top_k or None
    out = Template(classes.labels, scores.top[scored, :k].copy())
    names = [*classes.labels, None]  # the slot NONE is the last
    out.value(b'{"id":', pick(events.ids, rows))
    out.value(b',"prediction":', list(map(names.__getitem__, answers[scored].tolist())))
    out.value(b',"probability":', probabilities[scored].tolist())  # NaN is spelled null
    out.members(b',"log_scores":{', scores.log_scores[scored, :k])
    out.members(b'},"probabilities":{', scores.probabilities[scored, :k])
    out.value(b'},"evidence":', scores.evidence[scored].tolist())
    out.value(b',"model":{"examples":', scores.examples[scored].tolist())
    out.value(b',"refined":', scores.refined[scored].tolist())
    out.text(b"}")
    if sources is not None:
        _add_source(out, sources, rows)
    if any(events.labels):
        out.optional(b',"label":', _as_spelled(classes, pick(events.labels, rows)))
    if events.included:
        out.value(b',"event":', events.included_in(rows))
    if scores.explanations is not None:
        terms = readable(config, events, rows, columns, scores.explanations, scored)
        out.value(b',"explanation":', terms)
        out.optional(b',"prior_weight":', scores.explanations.priors[scored].tolist())
    out.text(b"}")
    return out.render()


def _add_source(out: Template, sources: Sources, rows: Ints) -> None:
    text = b',"source":'
    if len(sources.heads) == 1:
        text += sources.heads[0].encode()
    else:
        heads = list(map(msgspec.Raw, sources.heads))
        out.value(text, list(map(heads.__getitem__, sources.which[rows].tolist())))
        text = b""
    out.value(text, pick(sources.numbers, rows))
    out.text(b"}")


def _as_spelled(classes: Classes, labels: Sequence[str | None]) -> list[str | None]:
    spelled = {label: label and classes.resolve(label) for label in set(labels)}
    return list(map(spelled.__getitem__, labels))
