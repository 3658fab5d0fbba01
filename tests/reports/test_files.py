"""Tables as other programs export them. Each folder has a synthetic input."""

import tomllib
from pathlib import Path

import pytest

from streamnb.errors import Fatal, Reason
from tests.files.reading import events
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
