"""No one record has unbounded influence."""

import json
import random
from pathlib import Path

import pytest

from streamnb.config import load_config
from tests.support import Stream, config_of

REPORTS = Path(__file__).parents[1] / "reports"
LATE = {"labels": {"window": "1h"}, "events": {"retract": "undo"}}


@pytest.mark.parametrize(
    ("kind", "long", "page"),
    [
        ("text", "a " * 3000 + "b " * 1000, "a " * 375 + "b " * 125),
        ("counts", {"a": 3e9, "b": 1e9}, {"a": 375, "b": 125}),
    ],
    ids=["text", "counts"],
)
def test_a_long_one_is_learned_as_a_page_and_scored_whole(kind, long, page):
    streams = Stream({"t": kind}), Stream({"t": kind})
    for stream, value in zip(streams, (long, page), strict=True):
        stream.feed([{"t": value, "label": "x"}, {"t": page, "label": "y"}])
    scaled, direct = (stream.scores({"t": long}) for stream in streams)
    assert scaled == pytest.approx(direct, rel=1e-12)
    assert scaled["x"] < 7 * streams[0].scores({"t": page})["x"]


def test_a_long_text_is_taken_back_as_it_was_learned_though_max_tokens_has_changed():
    stream = Stream({"t": "text"}, **LATE)
    stream.feed([{"t": "a b", "label": "x"}, {"id": 1, "t": "a " * 5000, "label": "x"}])
    stream.change_config(config_of({"t": {"type": "text", "max_tokens": 1e6}}, **LATE))
    stream.feed([{"id": 1, "undo": True}])
    assert stream.model.summary("t").weights[:, 0] == pytest.approx([1, 1])


def numbers(values, **options):
    stream = Stream({"x": {"type": "number", **options}})
    stream.feed([{"x": x, "label": "a"} for x in values])
    return stream.model.summary("x").weights[0]


SETTLED = [1, -1] * 15  # M2 is 30, so a stray lies beyond √3000 = 54.8


@pytest.mark.parametrize(
    ("values", "counted"),
    [
        ([*SETTLED, 55], 30),
        ([*SETTLED, 54], 31),
        ([*SETTLED[:29], 1e9], 30),
        ([*[1] * 30, 1e9], 31),
        ([*SETTLED, 55, *[1, -1] * 49, 1, 1e9], 130),
        ([*SETTLED, 55, *[1, -1] * 50, 1e9], 130),
    ],
    ids=["a stray", "just none", "too few", "no spread", "the 100th after", "the 101st after"],
)
def test_which_numbers_are_counted(values, counted):
    assert numbers(values) == counted
    assert numbers(values, outliers="keep") == len(values)


def test_a_new_level_is_learned():
    draw = random.Random(0)
    assert numbers([draw.gauss(1e4 * (n >= 50), 1) for n in range(250)]) == 249


def report(name, *files):
    config = load_config(REPORTS / name / "streamnb.toml")
    stream = Stream(config.features, output={"predict_labelled": True})
    lines = [line for file in files for line in (REPORTS / name / file).read_text().splitlines()]
    return stream.feed(list(map(json.loads, lines)))


def test_one_outlier():
    predictions = report("one-outlier", "input.jsonl", "clean.jsonl")
    asked = {p["id"]: p for p in predictions if "label" not in p}
    for name in "before", "after":
        assert asked[name]["prediction"] == "ok" and asked[name]["probability"] > 0.95
    labelled = [p for p in predictions if "label" in p]
    assert sum(p["prediction"] == p["label"] for p in labelled) > 0.985 * len(labelled)


def test_a_class_that_comes_late():
    assert [p["prediction"] for p in report("late-class", "input.jsonl")[-10:]] == ["crypto"] * 10


def vectors(count):
    rng = random.Random(0)
    return [
        {"b": [int(rng.random() < (0.3, 0.6)[k % 2]) for _ in range(64)], "label": "xy"[k % 2]}
        for k in range(count)
    ]


@pytest.mark.parametrize(("outliers", "ones"), [("skip", 640), ("keep", 90_000)])
def test_an_overlong_vector_of_bits_is_scaled_down_and_taken_back_alike(outliers, ones):
    stream = Stream({"b": {"type": "bits", "outliers": outliers}}, **LATE)
    stream.feed(vectors(40))
    before = stream.model.summary("b").weights
    stream.feed([{"id": 1, "b": "1" * 90_000, "label": "x"}])
    assert stream.model.summary("b").weights[1, 0] - before[1, 0] == pytest.approx(ones)
    stream.feed([{"id": 1, "undo": True}])
    assert stream.model.summary("b").weights.tolist() == before.tolist()


def test_a_retracted_word_is_not_stored():
    stream = Stream({"t": "text"}, **LATE)
    stream.feed([{"t": "hello", "label": "x"}, {"id": 1, "t": "hello zebediah", "label": "x"}])
    stream.feed([{"id": 1, "undo": True}])
    [_, table] = stream.model.state()["bayes"]["features"]["t"]
    assert b"hello" in table["keys"].tobytes()
    assert b"zebediah" not in table["keys"].tobytes()
    stream.feed([{"t": "zebediah", "label": "x"}])
    assert stream.model.sizes()["t"].values == 2
