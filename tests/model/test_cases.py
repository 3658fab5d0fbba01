"""Faults that users have met in other naive Bayes libraries, as small synthetic cases."""

import json
from pathlib import Path

import pytest

from tests.support import Stream

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    stream, rejected = Stream(case["features"]), case.get("rejected", [])
    (prediction,) = stream.feed([*case["learn"], *rejected, case["predict"]])
    assert len(stream.dead_letters) == len(rejected)
    assert prediction["prediction"] == case["prediction"]
    assert prediction["log_scores"] == pytest.approx(case["log_scores"], 1e-12, 1e-12)
