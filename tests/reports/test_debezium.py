"""Synthetic change events of several databases, shaped after Debezium's documentation."""

import tomllib
from pathlib import Path

import pytest

from tests.support import Stream

CASE = Path(__file__).parent / "debezium-unavailable"
QUERY = {"id": 9, "body": "card stolen", "meta": {"country": "DE"}}


def run(name, config="window"):
    stream = Stream(**tomllib.loads((CASE / f"{config}.toml").read_text()))
    predictions = stream.feed((CASE / f"{name}.jsonl").read_bytes().splitlines())
    assert stream.dead_letters == []
    return stream, [prediction["id"] for prediction in predictions]


def learned_as(stream, row):
    """Whether the model is one that has learned this row alone."""
    plain = Stream(stream.config.features)
    other = {"body": "late parcel", "meta": {"country": "FR"}}
    plain.feed([row | {"label": "fraud"}, other | {"label": "other"}])
    stream.feed([other | {"team": "other"}])
    return stream.scores(QUERY) == pytest.approx(plain.scores(QUERY))


@pytest.mark.parametrize("name", ["control", "sqlserver", "sqlserver_old"])
def test_a_prediction_that_is_written_back_is_not_predicted_again(name):
    assert run(name)[1] == [1]


def test_the_tickets_own_words_are_learned_and_not_the_placeholders():
    stream, _ = run("oracle")
    assert learned_as(stream, {"body": "card stolen", "prio": "low"})


def test_a_flattened_delete_is_skipped():
    stream, predicted = run("flat")
    assert 2 not in predicted
    assert stream.model.examples == 1


def test_a_path_reaches_into_a_json_column():
    stream, _ = run("json", "json")
    assert learned_as(stream, {"body": "card stolen", "meta": {"country": "DE"}})


def test_without_a_window_a_second_snapshot_is_learned_again():
    """As docs/formats.md warns: nothing remembers the ids."""
    assert run("resnapshot", "nowindow")[0].model.examples == 2
