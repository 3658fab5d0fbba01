"""From events and the join's steps to a batch for the model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from streamnb.events.decode import Events
from streamnb.events.fields import Field, pick
from streamnb.features import Feature
from streamnb.model.arrays import NONE, Bools, Floats, Ints
from streamnb.model.batch import Batch, Receipts
from streamnb.model.columns import Column
from streamnb.model.model import Model
from streamnb.pipeline.join.agenda import Agenda, Step
from streamnb.pipeline.join.records import FORMAT_1, Taught


class Work(NamedTuple):
    batch: Batch
    signs: Ints
    """1 for a row whose label is judged, and -1 for one whose verdict is taken back."""
    rows: Ints
    """For each row of the batch, that of the events, or NONE."""


def of_events(events: Events, scored: Bools, taught: Bools) -> Work:
    labels, classes = _numbered(events.labels, taught.nonzero()[0], len(events))
    weights = _weights(events, taught)
    batch = Batch(events.columns, scored, labels, classes, weights, events.times)
    return Work(batch, taught.astype(np.int64), np.arange(len(events)))


def of_agenda(
    features: Mapping[str, Feature], agenda: Agenda, events: Events, scored: Bools, taught: Bools
) -> Work:
    """`scored` and `taught` are for the rows of the events."""
    rows = np.array(agenda.rows, np.int64)
    labels = [*events.labels, None]
    labels = list(map(labels.__getitem__, agenda.rows))
    signs = np.append(taught, False)[rows].astype(np.int64)
    weights = np.append(_weights(events, taught), 0.0)[rows]
    times = np.append(events.times, np.nan)[rows]
    if agenda.steps:
        stepping, steps = list(agenda.steps), agenda.steps.values()
        signs[stepping] = [step.sign for step in steps]
        weights[stepping] = [step.sign * step.taught.weight for step in steps]
        times[stepping] = [step.event.arrival.time for step in steps]
        for row, step in agenda.steps.items():
            labels[row] = agenda.learned_as(step.taught)
    numbered = _numbered(labels, signs.nonzero()[0], len(rows))
    columns = _columns(features, agenda, events)
    scored = np.append(scored, False)[rows]
    return Work(Batch(columns, scored, *numbered, weights, times, *_receipts(agenda)), signs, rows)


def _weights(events: Events, taught: Bools) -> Floats:
    return np.where(events.weights == events.weights, events.weights, 1.0) * taught


def _numbered(labels: Sequence[Any], rows: Ints, n: int) -> tuple[list[str], Ints]:
    """The distinct labels of these rows, in order, and each row's number among them."""
    own = pick(labels, rows)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(own))}
    classes = np.full(n, NONE)
    classes[rows] = np.fromiter(map(numbers.__getitem__, own), np.int64, len(own))
    return list(numbers), classes


def _columns(features: Mapping[str, Feature], agenda: Agenda, events: Events) -> dict[str, Column]:
    """A step takes its row from the events if its event is among them, and else from the join."""
    order = np.array(agenda.rows, np.int64)
    recent, old = dict[int, Step](), dict[int, Step]()
    for row, step in agenda.steps.items():
        if isinstance(step.event.forecast, int):
            order[row] = agenda.rows[step.event.forecast]
        elif step.taught.serial == FORMAT_1:
            old[row] = step
        else:
            recent[row] = step
    order[[*recent, *old]] = len(events) + np.arange(len(recent) + len(old))
    recent_values, old_values = _held_values(recent), _held_values(old)
    columns = {}
    for name, feature in features.items():
        # A held value that the config no longer accepts is left out, like a missing one.
        parts: list[Any] = [events.columns[name]]
        if recent:
            parts.append(feature.column(Field(name, [e.get(name) for e in recent_values]))[0])
        if old:
            parts.append(feature.column_as_format_1(Field(name, [e.get(name) for e in old_values])))
        columns[name] = parts[0].stacked(parts).take(order)
    return columns


def _held_values(steps: Mapping[int, Step]) -> list[dict[str, Any]]:
    objects = (step.event.arrival.features or b"{}" for step in steps.values())
    return list(map(from_json, objects))


def _receipts(agenda: Agenda) -> tuple[Receipts, Ints]:
    """What it takes to take examples back, and the origins of those that this batch learns."""
    n = len(agenda.rows)
    receipts, origins = Receipts.open(n, len(agenda.model.definitions)), np.arange(n)
    learned: dict[int, int] = {}
    for row, (_, taught, sign) in agenda.steps.items():
        if sign > 0:
            learned[id(taught)] = row
        elif id(taught) in learned:
            origins[row] = learned[id(taught)]
        else:
            receipts.serials[row] = taught.serial
            receipts.stamps[row], receipts.portions[:, row] = _receipt(taught, agenda.model)
    return receipts, origins


def _receipt(taught: Taught, model: Model) -> tuple[float, list[float]]:
    history, portions = model.history, taught.portions or {}
    # If what is left of its weight is unknown, take none: it may be other examples'.
    stamp = taught.stamp if taught.generation >= history.retuned else -np.inf
    # A table that was begun after the event was learned has nothing of it.
    return stamp, [
        portions.get(name, 1.0) if history.begun[name] <= taught.generation else 0.0
        for name in model.definitions
    ]
