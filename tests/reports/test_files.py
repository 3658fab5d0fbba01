"""Tables as other programs export them. Each folder has a synthetic input."""

import tomllib
from pathlib import Path

import pytest

from streamnb.errors import Fatal, Reason
from tests.files.reading import config, events
from tests.infer.support import Inferred
from tests.support import Stream

CASES = Path(__file__).parent


def run(case):
    stream = Stream(**tomllib.loads((CASES / case / "streamnb.toml").read_text()))
    return stream, stream.feed(events(CASES / case / "input.csv", stream.config))


def test_rows_labelled_null_are_predicted():
    _, predictions = run("null-label")
    assert [(each["id"], each["prediction"]) for each in predictions] == [
        ("q0", "billing"),
        ("q1", "shipping"),
        ("q2", "login"),
    ]
    assert predictions[0]["model"]["examples"] == 30


def test_null_is_no_class_to_init(tmp_path):
    assert "# 3 classes" in Inferred(CASES / "null-label/input.csv", tmp_path, "team").text


@pytest.mark.parametrize(
    ("case", "label", "feature", "kind"),
    [
        ("currency-sign", "kind", "amount", "number"),
        ("jira-repeated-columns", "Team", "Labels", "counts"),
    ],
)
def test_the_telling_column_is_used(tmp_path, case, label, feature, kind):
    inferred = Inferred(CASES / case / "input.csv", tmp_path, label)
    assert inferred.features[feature]["type"] == kind
    assert inferred.evaluate()["accuracy"] > 0.8


def test_a_list_of_labels_is_refused(tmp_path):
    stream, _ = run("label-list-in-cell")
    assert [fault.reason for _, fault in stream.dead_letters] == [Reason.WRONG_TYPE] * 120
    with pytest.raises(Fatal, match='"tags" holds a list'):
        Inferred(CASES / "label-list-in-cell/input.csv", tmp_path, "tags")


def test_a_label_for_rows_that_nobody_has_labelled_is_warned_of(caplog):
    path = CASES / "uncategorized-label/export.csv"
    events(path, config({"Description": "text"}, label="Category"))
    assert 'The label "Uncategorized" is read as a class' in caplog.text


def test_credits_and_debits_read_as_signed_amounts(tmp_path):
    marked, signed = CASES / "amount-cr-suffix/statement.csv", CASES / "amount-cr-suffix/signed.csv"
    inferred = Inferred(marked, tmp_path, "Category")
    assert inferred.features["Amount"]["type"] == "number"
    assert events(marked, inferred.config) == events(signed, inferred.config)
    assert inferred.evaluate()["accuracy"] > 0.95


def test_a_table_needs_no_column_for_the_weight():
    folder = CASES / "weight-column-required"
    stream = Stream(**tomllib.loads((folder / "streamnb.toml").read_text()))
    stream.feed(events(folder / "train.csv", stream.config))
    from_table = stream.feed(events(folder / "new.csv", stream.config))
    from_json = stream.feed(events(folder / "new.jsonl", stream.config))
    assert len(from_table) == 5
    assert [each["log_scores"] for each in from_table] == [each["log_scores"] for each in from_json]


def test_arff_is_named_as_a_format_that_is_not_read():
    with pytest.raises(Fatal, match="this is ARFF, which is not read"):
        events(CASES / "arff-message/data.arff")
