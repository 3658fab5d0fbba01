"""Features that are not simply their field: `field`, `fields`, and the type `time`."""

import csv
import json

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from streamnb.files import read_file
from streamnb.output.schema import event_model, json_schema
from streamnb.pipeline.router import Router
from tests.support import Stream, config_of, encoded

FEATURES = {
    "body": "text",
    "pairs": {"type": "text", "field": "body", "ngrams": 2},
    "route": {"type": "category", "fields": ["card.country", "ip.country"]},
    "local": {"type": "time", "field": "at", "zone": "Europe/Paris"},
}
ROWS = [
    ("new card", "FR", "FR", "2025-01-06T09:00:00Z", "ok"),
    ("card new", "FR", "NA", "2025-07-05T23:30:00+02:00", "fraud"),
    ("lost card", "", "NA", "1736154000", "fraud"),
    ("", "", "", "2025-01-06 09:15:00", "ok"),
    ("new card", "FR", "NA", "2025-01-13T09:59:59Z", ""),
]


def event_of(body, card, ip, at, label):
    return {
        "body": body,
        "card": {"country": card},
        "ip": {"country": ip},
        "at": at,
        "label": label,
    }


def tokens_of(feature, event):
    events = Router(config_of({"x": feature, "other": "text"})).read(
        [encoded(event | {"other": "."})]
    )
    assert events.faults == {}
    column = events.columns["x"]
    assert events.present["x"].tolist() == [len(column.counts) > 0]
    return column.spell(np.arange(len(column.counts)))


def test_a_feature_with_field_scores_as_one_named_after_it():
    renamed = Stream({"x": {"type": "text", "field": "a.body"}})
    events = [{"a": {"body": body}, "x": 5, "label": label} for body, *_, label in ROWS if body]
    assert renamed.feed(events) == Stream({"a.body": "text"}).feed(events) != []


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"a": " FR", "b": 1.0}, ["fr | 1"]),
        ({"a": "FR"}, ["fr | "]),
        ({"a": "", "b": "FR"}, [" | fr"]),
        ({"a": None, "b": ""}, []),
    ],
)
def test_fields_make_one_value_together(event, expected):
    assert tokens_of({"type": "category", "fields": ["a", "b"]}, event) == expected


@pytest.mark.parametrize("bar", ["|", "\\|", "｜", "＼|"])
def test_no_two_combinations_are_one_value(bar):
    feature = {"type": "category", "fields": ["a", "b"]}
    one, other = {"a": f"x {bar} y", "b": "z"}, {"a": "x", "b": f"y {bar} z"}
    assert tokens_of(feature, one) != tokens_of(feature, other)


@pytest.mark.parametrize(
    ("zone", "at", "expected"),
    [
        ("UTC", "2025-01-06T23:59:59.999Z", ["23:00", "Monday"]),
        ("UTC", "2025-01-06", ["00:00", "Monday"]),
        ("UTC", -1, ["23:00", "Wednesday"]),
        ("UTC", 1736207999_999_999, ["23:00", "Monday"]),
        ("UTC", "2025-01-07T01:00:00+02:00", ["23:00", "Monday"]),
        ("Asia/Kolkata", "2025-01-06T18:30:00Z", ["00:00", "Tuesday"]),
        ("Europe/Paris", "2025-03-30T00:59:59Z", ["01:00", "Sunday"]),
        ("Europe/Paris", "2025-03-30T01:00:00Z", ["03:00", "Sunday"]),
        ("Europe/Paris", "2025-10-26T00:30:00Z", ["02:00", "Sunday"]),
        ("Europe/Paris", "2025-10-26T01:30:00Z", ["02:00", "Sunday"]),
        ("America/New_York", "2025-01-06", ["00:00", "Monday"]),
        ("America/New_York", "2025-01-06T02:00:00", ["21:00", "Sunday"]),
        *(("UTC", missing, []) for missing in (None, "", "NA")),
    ],
)
def test_a_time_is_its_hour_and_its_day_in_the_zone(zone, at, expected):
    assert tokens_of({"type": "time", "zone": zone}, {"x": at}) == expected


@pytest.mark.parametrize(
    ("event", "reason", "message"),
    [
        ({"body": 5}, "wrong_type", "body: expected text"),
        ({"ip": {"country": {}}}, "wrong_type", "card.country and ip.country: expected text"),
        ({"at": "Monday"}, "wrong_type", "at: expected an ISO 8601 time"),
        ({"at": "2025-02-30"}, "wrong_type", "at: expected an ISO 8601 time"),
        ({"at": True}, "wrong_type", "at: expected an ISO 8601 time"),
        ({"at": [0]}, "wrong_type", "at: expected an ISO 8601 time"),
        ({"at": 1e30}, "out_of_range", "at: expected epoch seconds"),
        ({"at": -9e10}, "out_of_range", "at: expected a time in the years 1 to 9999"),
        ({"at": "9999-12-31T23:59:59Z"}, "out_of_range", "at: expected a time in the years"),
        ({"route": "x", "local": 0}, "no_features", "body, card.country, ip.country, at"),
    ],
)
def test_a_fault_names_the_field_and_not_the_feature(event, reason, message):
    stream = Stream(FEATURES)
    stream.feed([event])
    ((_, fault),) = stream.dead_letters
    assert (fault.reason, message in fault.message) == (reason, True), fault.message


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"type": "time", "zone": "Paris"}, "expected a time zone"),
        ({"type": "time", "zone": "Europe"}, "expected a time zone"),
        ({"type": "category", "field": "a", "fields": ["b"]}, "either field or fields"),
        ({"type": "category", "fields": ["a", "label"]}, "cannot be a feature too"),
        ({"type": "text", "field": "label"}, "cannot be a feature too"),
    ],
)
def test_mistakes_in_the_config(feature, message):
    with pytest.raises(ValidationError, match=message):
        config_of({"x": feature})


def test_a_table_gives_what_json_gives(tmp_path):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("body", "card.country", "ip.country", "at", "label"), *ROWS])
    table, plain = (Stream(FEATURES, output={"explain": 20}) for _ in range(2))
    (rows,) = read_file(tmp_path / "a.csv", table.config)
    (prediction,) = plain.feed([event_of(*row) for row in ROWS])
    assert (table.feed(rows.events), table.dead_letters) == ([prediction], [])
    terms = {(term["feature"], term["value"]) for term in prediction["explanation"]}
    assert {("route", "FR | NA"), ("local", "10:00"), ("pairs", "new card")} <= terms


@pytest.mark.parametrize("size", [1, 100])
def test_late_labels_and_corrections_teach_what_prompt_ones_do(size):
    events = [event_of(*row) | {"id": id} for id, row in enumerate(ROWS[:-1])]
    prompt, late = Stream(FEATURES), Stream(FEATURES, labels={"window": "1h"})
    prompt.feed(events)
    unlabelled = [event | {"label": None} for event in events]
    wrong = [{"id": event["id"], "label": "other"} for event in events]
    late.feed([*unlabelled, *wrong, *({"id": e["id"], "label": e["label"]} for e in events)], size)
    assert late.scores(event_of(*ROWS[-1])) == pytest.approx(prompt.scores(event_of(*ROWS[-1])))


def test_a_label_may_bring_its_time_though_that_is_a_feature():
    sections = {"labels": {"window": "1h"}, "events": {"time": "at"}}
    late, prompt = Stream(FEATURES, **sections), Stream(FEATURES)
    event = event_of(*ROWS[0]) | {"id": 1}
    late.feed([event | {"label": None}, {"id": 1, "label": "ok", "at": "2025-01-06T09:30:00Z"}])
    prompt.feed([event])
    assert late.scores(event_of(*ROWS[-1])) == pytest.approx(prompt.scores(event_of(*ROWS[-1])))


def test_a_label_that_brings_its_time_is_no_example_by_itself():
    stream = Stream(FEATURES, labels={"window": "1h"}, events={"time": "at"})
    later = [{"id": n, "at": 20_000 + n} for n in (2, 3)]
    assert len(stream.feed([{"id": 1, "label": "ok", "at": 0}, *later])) == 2
    assert [(line, fault.reason) for line, fault in stream.dead_letters] == [(1, "unmatched_label")]
    assert stream.model.examples == 0


def test_the_json_schema_has_the_fields_and_not_the_features():
    schema = json_schema(event_model(config_of(FEATURES)))
    validator = Draft202012Validator(schema)
    assert not {"pairs", "route", "local"} & schema["properties"].keys()
    assert all(validator.is_valid(event_of(*row)) for row in ROWS)
    assert validator.is_valid({"at": 1736154000}) and validator.is_valid({"ip": {"country": 1}})
    for bad in {"route": "x"}, {"at": True}, {"ip": {"country": {}}}, {"body": 5}:
        assert not validator.is_valid(bad), json.dumps(bad)


def test_a_field_that_two_features_read_must_suit_both():
    features = {"x": {"type": "number", "max": 5}, "kind": {"type": "category", "field": "x"}}
    validator = Draft202012Validator(json_schema(event_model(config_of(features))))
    assert [validator.is_valid({"x": x}) for x in (1, "1", 9, "many")] == [True, True, False, False]
