"""The join's arrivals and entries of format 1, as those of format 2."""

import math
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from streamnb.compiled.arrays import NONE
from streamnb.join.originals import Original
from streamnb.pipeline.forecasts import layout
from streamnb.state.format_2.join_records import FORMAT_1, Arrival, Entry, Held, Taught

_STEPS = 3  # the temperature's index rose by this much with each doubling, from 0.5


def migrate_arrival(old: list[Any]) -> tuple[Arrival, bytes]:
    id, event, label = old
    if event is None:
        return _label(id, label), b""
    arrival, forecast = _event(id, event)
    if label is not None:
        arrival = msgspec.structs.replace(arrival, labels=True, label=label[1], weight=label[2])
    return arrival, forecast


def migrate_entry(id: str, event: Any, label: Any, history: list[Any], waiting: list[Any]) -> Entry:
    held = [Held(_label(id, each), b"") for each in waiting]
    starts = owed = [each.arrival.at for each in held]
    if label is not None:
        held.insert(0, Held(_label(id, label), b""))
    if event is not None:
        arrival, forecast = _event(id, event)
        taught = [msgspec.convert([*each, FORMAT_1], Taught) for each in history]
        held.insert(0, Held(arrival, forecast, taught))
        starts = [*starts, arrival.at]
        owed = starts if label is not None and not history else owed
    held.sort(key=attrgetter("arrival.at"))
    return Entry(held, min(owed, default=None), min(starts), max(starts))


def _event(id: str, old: list[Any]) -> tuple[Arrival, bytes]:
    at, features, weight, happened, opinion = old
    return Arrival(id, at, happened, features, False, None, weight, None), _forecast(*opinion)


def _label(id: str, old: list[Any]) -> Arrival:
    at, text, weight, original = old
    return Arrival(
        id, at, math.nan, None, True, text, weight, msgspec.convert(original, Original | None)
    )


def _forecast(digests: bytes, stored: bytes, predicted: int, temperature: int) -> bytes:
    """It held each class's log score less the best."""
    classes, gaps = np.frombuffer(digests, "<u8"), np.frombuffer(stored, "<f4")
    known = gaps > -np.inf
    record = np.zeros(1, layout(int(known.sum())))
    record["confidence"] = record["rest"] = np.nan
    if known.any():
        logits = gaps[known].astype(np.float64) / 2.0 ** (temperature / _STEPS - 1)
        record["classes"], record["logs"] = classes[known], logits - np.logaddexp.reduce(logits)
        record["answered"] = predicted != NONE
        record["choice"] = classes[gaps.argmax() if predicted == NONE else predicted]
    if known.sum() > 1:
        record["confidence"], record["rest"] = np.exp(record["logs"].max()), -np.inf
    return record.tobytes()
