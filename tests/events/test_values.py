"""The spellings that mean one value, and those that mean none."""

import math

import pytest

from streamnb.fields.field import lookup
from tests.model.streams import NOON
from tests.support import Stream, encoded

OTHER = {"binary": 0, "bits": "0", "category": "z", "number": 9, "text": "z", "counts": ["z"]}


def scored(kind, learned, value):
    """The log scores and evidence of `value`, after `learned` and another have been learned."""
    stream = Stream({"x": kind, "always": "text"})
    examples = [{"x": learned, "label": "a"}, {"x": OTHER[kind], "label": "b"}]
    (prediction,) = stream.feed([event | {"always": "."} for event in [*examples, {"x": value}]])
    assert stream.dead_letters == []
    return prediction["log_scores"], prediction["evidence"]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("binary", [1, 1.0, True, "1", "1.0", "TRUE", " yes", "Y", [1], "[true]"]),
        ("binary", [0, False, "0", "false", "No", "n"]),
        ("bits", [[0, 1, 1], "011", "110", [False, True, True], "[0, 1, 1]"]),
        ("category", ["1", 1, 1.0, "1.0", " 1 "]),
        ("category", ["true", True, "TRUE"]),
        ("category", ["café", "CAFE\u0301 ", "ｃａｆé"]),
        ("category", ["NA", "na"]),
        ("number", [1500, 1500.0, "1500", " 1.5e3 "]),
        ("text", ["to be", "TO, BE!", ["to", None, "be"]]),
        ("counts", [["a", "a", "1"], {"A": 2, "1": 1, "z": 0}, ["A", "a", 1], '["a", "a", 1]']),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_spellings_of_one_value(kind, spellings):
    scores, evidence = scored(kind, spellings[0], spellings[0])
    assert evidence > 0
    for spelling in spellings[1:]:
        assert scored(kind, spelling, spellings[0])[0] == pytest.approx(scores), spelling
        assert scored(kind, spellings[0], spelling)[0] == pytest.approx(scores), spelling


@pytest.mark.parametrize("kind", OTHER)
def test_a_missing_value_is_left_out_of_the_score_and_the_update(kind):
    more = ["?", "NA", "N/A", "null", math.nan] if kind in ("binary", "number") else []
    for missing in [None, "", *more]:
        assert scored(kind, OTHER[kind], missing) == (dict.fromkeys("ab", math.log(0.5)), 0)
        assert scored(kind, missing, OTHER[kind]) == scored(kind, None, OTHER[kind])


@pytest.mark.parametrize(("case_sensitive", "expected"), [(False, 1), (True, 2)])
def test_case_counts_only_where_asked(case_sensitive, expected):
    option = {"case_sensitive": case_sensitive}
    features = {kind: {"type": kind, **option} for kind in ("category", "text", "counts")}
    stream = Stream(features, model=option)
    stream.feed([{"category": x, "text": x, "counts": [x], "label": x} for x in ("US", "us")])
    assert stream.model.classes.labels == ["US", "us"][:expected]
    assert [size.values for size in stream.model.sizes().values()] == [expected] * 3


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"a": {"b": 1}}, 1),
        ({"a.b": 2, "a": {"b": 1}}, 2),
        ({"a": [{"b": "x"}, {"c": 0}, {"b": ["y", "z"]}]}, ["x", "y", "z"]),
        ({"a": []}, None),
        ({"a": "b"}, None),
    ],
)
def test_dotted_paths(event, expected):
    assert lookup(event, "a.b") == expected


@pytest.mark.parametrize(
    "time",
    [
        NOON,
        NOON * 1000,
        int(NOON) * 10**6,
        int(NOON) * 10**9,
        str(int(NOON) * 10**9),
        "2023-11-14T22:13:20.000000000Z",
        str(NOON),
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-14T23:13:20.000+01:00",
    ],
)
def test_spellings_of_one_time(time):
    router = Stream({"x": "text"}, events={"time": "at"}).offline.router
    assert router.read([encoded({"x": "hi", "at": time})]).times.tolist() == [NOON]


@pytest.mark.parametrize("prefix", [b"\xef\xbb\xbf", b"\0\0\0\0\x07"], ids=["BOM", "registry"])
def test_framing_before_the_json_is_passed_over(prefix):
    assert Stream({"x": "text"}).predict(prefix + b'{"id": 1, "x": "hi"}')["id"] == 1
