"""From events and the join's steps to a batch for the model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from streamnb.columns import Column
from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.events.decode import Events
from streamnb.features import Feature
from streamnb.fields.field import Field, pick
from streamnb.model.batch import Batch, Receipts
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
    columns, left_out = _columns(features, agenda, events)
    receipts = _receipts(agenda, left_out)
    scored = np.append(scored, False)[rows]
    return Work(Batch(columns, scored, *numbered, weights, times, *receipts), signs, rows)


def _weights(events: Events, taught: Bools) -> Floats:
    return np.where(events.weights == events.weights, events.weights, 1.0) * taught


def _numbered(labels: Sequence[Any], rows: Ints, n: int) -> tuple[list[str], Ints]:
    """The distinct labels of these rows, in order, and each row's number among them."""
    own = pick(labels, rows)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(own))}
    classes = np.full(n, NONE)
    classes[rows] = np.fromiter(map(numbers.__getitem__, own), np.int64, len(own))
    return list(numbers), classes


def _columns(
    features: Mapping[str, Feature], agenda: Agenda, events: Events
) -> tuple[dict[str, Column], dict[str, list[int]]]:
    """A step takes its row from the events if its event is among them, and else from the join.

    Also returns, for each feature, the rows to learn whose held value the config no longer accepts.
    What is taken back was accepted once, so no limit applies to it.
    """
    order = np.array(agenda.rows, np.int64)
    learned, undone, old = dict[int, Step](), dict[int, Step](), dict[int, Step]()
    for row, step in agenda.steps.items():
        if isinstance(step.event.forecast, int):
            order[row] = agenda.rows[step.event.forecast]
        elif step.sign > 0:
            learned[row] = step
        elif step.taught.serial == FORMAT_1:
            old[row] = step
        else:
            undone[row] = step
    held = [*learned, *undone, *old]
    order[held] = len(events) + np.arange(len(held))
    values = list(map(_held_values, (learned, undone, old)))
    columns, left_out = {}, {}
    for name, feature in features.items():
        to_learn, to_undo, of_old = (Field(name, [e.get(name) for e in part]) for part in values)
        parts: list[Any] = [events.columns[name]]
        if learned:
            parts.append(feature.column(to_learn)[0])
        if undone:
            parts.append(feature.without_limits().column(to_undo)[0])
        if old:
            parts.append(feature.without_limits().column_as_format_1(of_old))
        columns[name] = parts[0].stacked(parts).take(order)
        left_out[name] = [held[place] for place in to_learn.faults]
    return columns, left_out


def _held_values(steps: Mapping[int, Step]) -> list[dict[str, Any]]:
    objects = (step.event.arrival.features or b"{}" for step in steps.values())
    return list(map(from_json, objects))


def _receipts(agenda: Agenda, left_out: Mapping[str, list[int]]) -> tuple[Receipts, Ints]:
    """What it takes to take examples back, and the origins of those that this batch learns."""
    n = len(agenda.rows)
    receipts, origins = Receipts.open(n, len(agenda.model.definitions)), np.arange(n)
    for number, name in enumerate(agenda.model.definitions):
        if left_out[name]:
            receipts.portions[number, left_out[name]] = 0.0
    learned: dict[int, int] = {}
    for row, step in agenda.steps.items():
        taught = step.taught
        if step.sign > 0:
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
