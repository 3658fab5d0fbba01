"""Faults that users have met in other naive Bayes libraries. The cases lie beside the data sets."""

import json

import pytest

from tests.datasets import data_file
from tests.support import Stream


def test_every_case(subtests):
    path = data_file("../cases.json")
    if not path.exists():
        pytest.skip(f"there is no {path}")
    for case in json.loads(path.read_text(encoding="utf-8")):
        with subtests.test(case["name"]):
            stream, rejected = Stream(case["features"]), case.get("rejected", [])
            (prediction,) = stream.feed([*case["learn"], *rejected, case["predict"]])
            assert len(stream.dead_letters) == len(rejected)
            assert prediction["prediction"] == case["prediction"]
            assert prediction["log_scores"] == pytest.approx(case["log_scores"], 1e-12, 1e-12)
