"""Synthetic streams of all six types for the property tests, and a way to compare models."""

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from tests.support import encoded


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # shrinking a failure takes minutes
        suppress_health_check=list(HealthCheck),
    )


FEATURES = {
    "flag": {"type": "binary"},
    "flags": {"type": "binary", "alpha": 0.5},
    "bits": {"type": "bits"},
    "country": {"type": "category"},
    "shop": {"type": "category", "smoothing": "pooled", "alpha": 2},
    "body": {"type": "text"},
    "tags": {"type": "counts", "max_tokens": 5},
    "age": {"type": "number"},
    "amount": {"type": "number", "shrinkage": 0, "transform": "log"},
}
FIELDS = {"weight": "weight", "time": "time", "retract": "retract"}
NOON = 1_700_000_000

_word = st.sampled_from(["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"])
_bit = st.integers(0, 1)
_number = st.sampled_from([-3.5, 0, 0.1, 1, 2, 7, 1000.25])
_optional = {
    "flags": st.lists(_bit | st.none(), max_size=3),
    "bits": st.lists(_bit, max_size=5),
    "country": _word | st.none(),
    "shop": _word,
    "body": st.lists(_word, min_size=1, max_size=4).map(" ".join),
    "tags": st.lists(_word, max_size=3) | st.dictionaries(_word, st.sampled_from([0.5, 1, 3])),
    "age": _number,
    "amount": _number | st.none(),
    "weight": st.sampled_from([1, 0.1, 0.2, 2.5, 1000, 0]),
}
_time = st.integers(NOON, NOON + 3600)
_id = st.sampled_from("12345")
label = st.sampled_from("abcd")
event = st.fixed_dictionaries({"flag": _bit, "time": _time}, optional=_optional)
_maybe_labelled = st.builds(lambda e, label: e | {"label": label}, event, label | label | st.none())
streams = st.lists(_maybe_labelled, min_size=6, max_size=16)


def _record(parts):
    *fields, timed = parts
    record = {name: value for part in fields for name, value in part.items()}
    return record if timed else record | {"time": None}


_named = st.fixed_dictionaries({"id": _id, "time": _time})
_late = st.fixed_dictionaries({"label": label})
_kinds = st.one_of(_maybe_labelled, _late, event, _late, st.just({"retract": True}))
streams_with_late_labels = st.lists(
    st.tuples(_kinds, _named, st.sampled_from([True, True, True, False])).map(_record),
    min_size=10,
    max_size=24,
)


def plain(state):
    """A model's state in a form that `==` compares bit for bit."""
    if isinstance(state, dict):
        return {name: plain(part) for name, part in state.items()}
    if isinstance(state, list):
        return list(map(plain, state))
    return (state.shape, state.tobytes()) if isinstance(state, np.ndarray) else state


def undated(model):
    """Its state but for the times of the events that it judged, which a broker may have set."""
    state = model.state()
    del state["quality"]["times"]
    return state


def published(stream, events, size, first_line=0):
    """The predictions as bytes, and the dead letters."""
    predictions, faults, values = [], [], list(map(encoded, events))
    for start in range(0, len(values), size):
        batch = values[start : start + size]
        lines = range(first_line + start, first_line + start + len(batch))
        result = stream.offline.process(batch, lines)
        predictions += result.predictions
        faults += [(line, fault.message) for _, line, fault in result.dead_letters]
    return predictions, sorted(faults)
