"""Samples from which `init` must make the right config. Each folder has a synthetic input."""

import json
from pathlib import Path

import pytest

from streamnb.errors import Fatal
from tests.infer.support import Inferred, rows_of, save

HERE = Path(__file__).parent


@pytest.fixture
def infer(tmp_path):
    return lambda case, label: Inferred(next((HERE / case).glob("input.*")), tmp_path, label)


def test_a_column_of_mostly_zeros_does_better_than_leaving_it_out(infer):
    inferred = infer("mostly-zero", "label")
    result = inferred.evaluate()
    del inferred.config.features["refunds"]
    without = inferred.evaluate()
    assert result["rare_class"]["average_precision"] > without["rare_class"]["average_precision"]
    assert result["log_loss"] < min(without["log_loss"], 0.15)


@pytest.mark.parametrize(
    ("case", "label", "field", "kind", "examples", "accuracy"),
    [
        ("version-as-number", "topic", "app_version", "category", 150, 0.94),
        ("payee-as-category", "budget", "payee", "category", 600, 0.85),
        ("payee-called-leak", "budget", "payee", "category", 600, 0.89),
        ("currency-sign", "kind", "amount", "number", 60, 0.9),
        ("jira-repeated-columns", "Team", "Labels", "counts", 90, 0.8),
        ("null-label", "team", "body", "text", 30, 0.85),
    ],
)
def test_the_telling_field_is_used(infer, case, label, field, kind, examples, accuracy):
    inferred = infer(case, label)
    result = inferred.evaluate()
    assert (inferred.features[field]["type"], result["examples"]) == (kind, examples)
    assert result["accuracy"] >= accuracy


def test_null_is_no_class(infer):
    assert "# 3 classes" in infer("null-label", "team").text


def test_empty_columns_do_not_count_against_the_limit(infer):
    inferred = infer("jira-wide-header", "Team")
    assert inferred.features == {"Summary": {"type": "text"}}
    assert len(inferred.text.splitlines()) < 30
    assert inferred.evaluate()["examples"] == 20


def test_a_list_in_the_cell_of_a_label_is_refused(infer):
    with pytest.raises(Fatal, match=r"holds a list.*a model for each tag"):
        infer("label-list-in-cell", "tags")


def test_labels_that_may_be_lists_get_a_warning(tmp_path, caplog):
    rows = rows_of(30, tags=lambda r, *_: r.choice(["a,b", "b,a", "c"]))
    Inferred(save(tmp_path, rows, "csv"), label="tags")
    assert "look like lists" in caplog.text


@pytest.mark.parametrize(
    ("wrapped", "label"),
    [
        (None, "team"),
        (None, "after.team"),
        ({"schema": {"type": "struct", "fields": []}}, "team"),
        ({"schema": {"type": "struct", "fields": []}}, "payload.after.team"),
        ({}, "team"),
        ({}, "payload.after.team"),
    ],
)
def test_a_change_stream_is_read_by_its_rows(tmp_path, wrapped, label):
    changes = map(json.loads, (HERE / "debezium-init/input.jsonl").read_text().splitlines())
    changes = [x if wrapped is None else wrapped | {"payload": x} for x in changes]
    inferred = Inferred(save(tmp_path, changes), label=label)
    assert inferred.features == {"body": {"type": "text"}}
    assert inferred.events == {"label": "team", "id": "id", "envelope": "debezium"}
    assert inferred.config.labels.window
    result = inferred.evaluate()
    assert (result["examples"], result["dead_letters"]["total"]) == (120, 0)


@pytest.mark.parametrize("flattened", [False, True])
def test_the_members_of_a_change_streams_json_column_are_features(tmp_path, flattened):
    rows = [
        {"id": n, "meta": json.dumps({"country": ["DE", "FR", "IT"][n % 3]}), "team": n % 4 < 2}
        for n in range(120)
    ]
    changes = [
        row | {"__deleted": "false"} if flattened else {"op": "c", "after": row} for row in rows
    ]
    inferred = Inferred(save(tmp_path, changes), label="team")
    assert (list(inferred.features), inferred.events["envelope"]) == (["meta.country"], "debezium")
    assert inferred.evaluate()["examples"] == 120
