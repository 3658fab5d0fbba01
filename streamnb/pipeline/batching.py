"""From events and the join's steps to a batch for the model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, filled
from streamnb.container import VERSION
from streamnb.events.checked import Events
from streamnb.features import Feature
from streamnb.fields.field import pick
from streamnb.join.held_columns import columns_in
from streamnb.model.batch import Batch, Receipts
from streamnb.model.model import Model
from streamnb.pipeline.teaching import Moves, Taught, Teaching


class Late(NamedTuple):
    """The rows of a batch that the join's steps have made. They are judged by earlier forecasts."""

    rows: Ints
    steps: Ints
    sources: Ints
    """The row of this batch that makes the forecast, or NONE."""
    forecasts: list[bytes]
    """Otherwise the one that was kept. Empty if there is none."""
    confirmed: Bools


class Work(NamedTuple):
    batch: Batch
    signs: Ints
    """1 for a row whose label is judged, and -1 for one whose verdict is taken back."""
    rows: Ints
    """For each row of the batch, that of the events, or NONE."""
    places: Ints
    """The reverse: for each of the events that is scored, its row of the batch."""
    late: Late | None = None


def of_events(events: Events, scored: Bools, taught: Bools) -> Work:
    own, rows = taught.nonzero()[0], np.arange(len(events))
    labels, classes = _numbered(pick(events.labels, own), own, len(events))
    batch = Batch(events.columns, scored, labels, classes, _weights(events, taught), events.times)
    return Work(batch, taught.astype(np.int64), rows, rows)


def of_steps(
    features: Mapping[str, Feature],
    model: Model,
    teaching: Teaching,
    events: Events,
    scored: Bools,
    taught: Bools,
) -> Work:
    """The events that are scored, with the teaching's moves between them."""
    moves, steps = teaching.moves, teaching.steps
    own, signs = np.array(moves.steps, np.int64), np.array(moves.signs, np.int64)
    sources = steps.sources[own]
    rows, places, late = _interleaved(scored, steps.rows[own], sources)

    def column(of_events: Any, of_moves: Any) -> Any:
        """For each row of the batch."""
        values = np.append(of_events, np.zeros(1, of_events.dtype))[rows]
        values[late] = of_moves
        return values

    examples = taught.nonzero()[0]
    labelled = np.concatenate([places[examples], late])
    order = np.argsort(labelled)
    given = [*pick(events.labels, examples), *moves.labels]
    labels, classes = _numbered([given[k] for k in order.tolist()], labelled[order], len(rows))
    weights = column(_weights(events, taught), signs * [each.weight for each in moves.taught])
    times = column(events.times, steps.events["time"][own])

    # An event that came in an earlier batch is read from its payload, and follows the others.
    held, columns = np.flatnonzero(sources == NONE), events.columns
    picked = column(np.arange(len(events)), sources)
    if len(held):
        formats = np.where(signs < 0, [each.format for each in moves.taught], VERSION)
        found = columns_in(steps.payloads.take(own[held]), formats[held], features, columns)
        columns = {name: _stacked(columns[name], found[name]) for name in columns}
        picked[late[held]] = len(events) + np.arange(len(held))
    columns = {name: each.take(picked) for name, each in columns.items()}

    receipts = _receipts(model, moves, late, len(rows))
    batch = Batch(columns, rows != NONE, labels, classes, weights, times, *receipts)
    confirmed = np.array([each.confirmed for each in moves.taught], np.bool_)
    scorers = np.append(places, NONE)[sources]
    earlier = Late(late, own, scorers, steps.forecasts.take(own).rows(), confirmed)
    return Work(batch, column(taught.astype(np.int64), signs), rows, places, earlier)


def _interleaved(scored: Bools, before: Ints, sources: Ints) -> tuple[Ints, Ints, Ints]:
    """Lay out the events that are scored, and moves that each have some events before them.

    Returns each row's event, each event's row, and each move's row. An event that is learned right
    after it is scored needs one row for both.
    """
    events = scored.nonzero()[0]
    shares = (sources != NONE) & (sources == before - 1) & (np.diff(before, prepend=NONE) > 0)
    extra = before[~shares]
    places = np.full(len(scored), NONE)
    places[events] = np.arange(len(events)) + extra.searchsorted(events, side="right")
    rows = np.full(len(events) + len(extra), NONE)
    rows[places[events]] = events
    late = np.empty_like(before)
    late[shares], late[~shares] = places[sources[shares]], np.flatnonzero(rows == NONE)
    return rows, places, late


def _stacked(first: Any, second: Any) -> Any:
    return first.stacked([first, second])


def _weights(events: Events, taught: Bools) -> Floats:
    return np.where(events.weights == events.weights, events.weights, 1.0) * taught


def _numbered(labels: Sequence[Any], rows: Ints, n: int) -> tuple[list[str], Ints]:
    """The distinct labels of these rows, in order, and each of n rows' number among them."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    classes = filled(n, NONE, np.int64)
    classes[rows] = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    return list(numbers), classes


def _receipts(model: Model, moves: Moves, rows: Ints, n: int) -> tuple[Receipts, Ints]:
    """What it takes to take examples back, and the origins of those that this batch learns."""
    receipts, origins = Receipts.open(n, len(model.definitions)), np.arange(n)
    learned: dict[int, int] = {}
    if -1 in moves.signs:
        for row, taught, sign in zip(rows.tolist(), moves.taught, moves.signs, strict=True):
            if sign > 0:
                learned[id(taught)] = row
            elif id(taught) in learned:
                origins[row] = learned[id(taught)]
            else:
                receipts.serials[row] = taught.serial
                receipts.stamps[row], receipts.portions[:, row] = _receipt(taught, model)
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
