"""The tables stay within their limits by dropping the rarest tokens."""

import math

import pytest

from tests.support import Stream, family


def flood(n, classes=2):
    """Each event has a common word and three that never come again."""
    return [
        {"t": f"common{i % 2} a{i} b{i} c{i}", "label": i % classes, "weight": 0.1 * (1 + i % 3)}
        for i in range(n)
    ]


@pytest.mark.parametrize("half_life", [None, 5])
def test_max_values_bounds_the_table_and_its_totals_stay_true(half_life):
    features = {"t": {"type": "text", "max_values": 100}}
    stream = Stream(features, events={"weight": "weight"}, model={"half_life": half_life})
    stream.feed(flood(3000), 500)
    table = family(stream.model, "t").table
    assert 80 <= stream.model.sizes()["t"].values <= 100 and len(table.keys) <= 120
    assert table.totals.sum() == pytest.approx(table.weights().sum(), rel=1e-12)
    assert table.totals.sum(axis=1) == pytest.approx(table.counts.sum(axis=0), rel=1e-12)
    assert stream.predict({"t": "common0 common1 a0"})["evidence"] == 2


def test_the_tokens_that_are_left_make_up_a_whole_distribution():
    stream = Stream({"t": {"type": "text", "max_values": 20}}, model={"classes": [0]})
    events = flood(50, classes=1)
    stream.feed(events)
    words = {word for event in events for word in event["t"].split()}
    scored = [p for p in stream.feed([{"t": word} for word in words]) if p["evidence"]]
    assert sum(math.exp(p["log_scores"]["0"]) for p in scored) == pytest.approx(1)


def test_one_event_with_more_tokens_than_the_limit_leaves_the_common_ones():
    stream = Stream({"t": {"type": "text", "max_values": 16}})
    long = " ".join(f"w{n}" for n in range(10_000))
    stream.feed([{"t": "common common", "label": "a"}, {"t": long, "label": "b"}])
    assert stream.model.sizes()["t"].values <= 16
    assert stream.predict({"t": "common"})["prediction"] == "a"


def test_max_memory_holds_with_a_thousand_classes():
    stream = Stream({"t": "text", "u": "category"}, model={"max_memory": "8MiB"})
    stream.feed([event | {"u": n} for n, event in enumerate(flood(2000, classes=1000))])
    tables = [family(stream.model, name).table for name in "tu"]
    assert len(stream.model.classes) == 1000
    assert 4 << 20 < sum(array.nbytes for table in tables for array in table) <= 1.02 * (8 << 20)


def test_a_lowered_limit_applies_on_restoring():
    stream, smaller = Stream({"t": "text"}), Stream({"t": {"type": "text", "max_values": 8}})
    stream.feed(flood(100))
    assert stream.snapshot().model(smaller.snapshot().settings).sizes()["t"].values == 7


@pytest.mark.parametrize("again", ["a", "b"])
def test_a_retraction_takes_nothing_from_a_token_that_was_evicted_and_learned_anew(again):
    sections = {"labels": {"window": "1h"}, "events": {"retract": "undo"}}
    stream = Stream({"t": {"type": "text", "max_values": 8}}, **sections)
    stream.feed([{"id": 1, "t": "word", "label": "a"}])
    stream.feed([{"t": f"w{n} w{n}", "label": "a"} for n in range(8)])
    assert stream.predict({"t": "word"})["evidence"] == 0
    stream.feed([{"t": "word", "label": again}, {"id": 1, "undo": True}])
    counts, spell = stream.model.summary("t")
    assert [row.sum() for n, row in enumerate(counts) if spell(n) == "word"] == [1]


def test_a_list_of_flags_keeps_within_max_memory():
    stream = Stream({"f": "binary"}, model={"max_memory": "1MiB"})
    stream.feed([{"f": [n % 2] * 10_000, "label": n} for n in range(20)])
    assert 0.5 < stream.model.sizes()["f"].bytes / 2**20 <= 1
    assert int(stream.predict({"f": [1] * 10_000})["prediction"]) % 2 == 1
