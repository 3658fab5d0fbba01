"""Which values are vectors, and how every worker comes to ask for the same length."""

import json
import math

import pytest
from pytest import approx

from tests.support import Stream, config_of
from tests.vectors.support import FEATURES, examples, expected_scores

FIRST = {"v": [1, 2, 3], "label": "a"}


def faults_of(stream):
    return [(fault.reason, fault.message) for _, fault in stream.dead_letters]


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    ("value", "reason", "message"),
    [
        ([1, 2], "wrong_type", "expected 3 numbers, got 2"),
        ([1, 2, 3, 4], "wrong_type", "expected 3 numbers, got 4"),
        ([1, math.nan, 3], "out_of_range", "item 1 of the vector is NaN or null"),
        ([1, 2, None], "out_of_range", "item 2 of the vector is NaN or null"),
        ([math.inf, 2, 3], "out_of_range", "item 0 of the vector is infinite"),
        ([10**400, 2, 3], "out_of_range", "item 0 of the vector is infinite"),
        ([0, 0.0, -0.0], "out_of_range", "the vector is all zero"),
        ([1, "2", 3], "wrong_type", 'expected a list of numbers, but item 1 is "2"'),
        ([[1, 2, 3]], "wrong_type", "expected a list of numbers, but item 0 is a list"),
        ({"0": 1}, "wrong_type", "expected a list of numbers, got an object"),
        ("my card", "wrong_type", "expected a list of numbers (to embed text, give the feature a"),
        ("[1. ... 3.]", "wrong_type", 'expected a list of numbers, got "[1. ... 3.]"'),
        ([1] * 20_000, "too_large", "expected at most 16,384 numbers, got 20,000"),
    ],
)
def test_a_bad_vector_is_a_dead_letter_that_says_so(value, reason, message, size):
    stream = Stream(FEATURES)
    stream.feed([FIRST, {"v": value, "label": "b"}], size)
    [(found, said)] = faults_of(stream)
    assert found == reason and said.startswith(f"v: {message}")
    assert stream.model.examples == 1


@pytest.mark.parametrize("value", [None, [], "", "[]"])
def test_a_vector_may_be_missing(value):
    stream = Stream(FEATURES | {"other": "category"})
    for events in [{"v": value, "other": "x", "label": "b"}], [FIRST]:
        stream.feed(events)
    assert stream.predict({"v": value, "other": "x"})["evidence"] == 1
    assert faults_of(stream) == []


@pytest.mark.parametrize("cell", ["[3, 2, 1]", "[ 3.  2.\n  1.]", "{3,2,1e0}"])
def test_a_cell_as_json_numpy_or_postgresql_writes_it(cell):
    stream = Stream(FEATURES)
    stream.feed([FIRST])
    assert stream.scores({"v": cell}) == stream.scores({"v": [3, 2, 1]})


def test_the_learned_length_outlasts_a_restart():
    stream = Stream(FEATURES)
    stream.feed([{"v": [1, 2]}])  # it is only scored, so it decides nothing
    stream.feed([FIRST])
    stream.change_config(stream.config)
    stream.feed([{"v": [1, 2], "label": "b"}] * 2)
    assert faults_of(stream) == [("wrong_type", "v: expected 3 numbers, got 2")] * 2


def test_the_config_may_give_the_length_or_change_it():
    stream = Stream({"v": {"type": "vector", "dimensions": 3}})
    stream.feed([{"v": [1, 2], "label": "b"}] * 2 + [FIRST])
    assert (len(faults_of(stream)), stream.model.examples) == (2, 1)
    stream.change_config(config_of({"v": {"type": "vector", "dimensions": 2}}))
    stream.feed([{"v": [1, 2], "label": "a"}])
    assert stream.scores({"v": [1, 2]}) == approx({"a": 20})


def test_a_held_event_of_another_length_spoils_nothing():
    taught, stream = examples(30), Stream(FEATURES, labels={"window": "1h"})
    stream.feed([{"id": "odd", "v": [1.0] * 50}])
    stream.feed([{"id": i, "v": event["v"]} for i, event in enumerate(taught)])
    labels = [{"id": i, "label": event["label"]} for i, event in enumerate(taught)]
    stream.feed([{"id": "odd", "label": "c0"}, *labels])
    scores, expected = (
        stream.scores(taught[0] | {"label": None}),
        expected_scores(taught, taught[0]["v"]),
    )
    assert scores["c1"] - scores["c2"] == approx(expected["c1"] - expected["c2"], abs=1e-5)


def test_workers_that_start_with_different_lengths_settle_on_one(group_of):
    group = group_of(FEATURES, partitions=2)
    group.start("a")
    group.start("b")
    group.settle()
    taught = examples(9)
    group.send(taught, partition=0)
    group.send(examples(2, dimensions=50), partition=1)
    for name in "ab":  # neither has heard of the other's lesson
        group.worker(name).replica.follow = lambda: None
        group.step(name)
        del group.worker(name).replica.follow
    group.settle()
    assert group.dead_letters() == []
    for partition in 0, 1:
        group.send([{"v": taught[0]["v"]}, {"v": [1] * 50}], partition=partition)
    group.settle()
    first, second = group.predictions()
    assert first["log_scores"] == approx(second["log_scores"], abs=1e-12)
    assert [len(json.loads(value)["v"]) for _, value in group.dead_letters()] == [50, 50]
    assert group.replayed().sizes()["v"].values == 24


def test_counts_refuse_an_embedding_but_take_codes():
    stream = Stream({"v": "counts"})
    stream.feed([{"v": v, "label": "a"} for v in ([0.25, -1.5], "[1, 0.5]", [7.0, 8], ["a", 1.5])])
    assert [line for line, _ in stream.dead_letters] == [1, 2]
    assert 'use type = "vector"' in stream.dead_letters[0][1].message
