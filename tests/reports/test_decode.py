"""Values as databases write them. Each folder has a config and a synthetic input."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.support import Stream

CASE = Path(__file__).parent / "epoch-micro-nano"


def run(events):
    stream = Stream(**tomllib.loads((CASE / "streamnb.toml").read_text()))
    (prediction,) = stream.feed(events)
    assert (stream.model.examples, stream.dead_letters) == (3, [])
    return prediction["log_scores"]


@pytest.mark.parametrize("per_microsecond", [1, 1000])
def test_microseconds_and_nanoseconds_age_examples_as_seconds_do(per_microsecond):
    events = list(map(json.loads, (CASE / "input.jsonl").read_text().splitlines()))
    fine = run([e | {"created_at": e["created_at"] * per_microsecond} for e in events])
    assert fine == pytest.approx(run([e | {"created_at": e["created_at"] / 1e6} for e in events]))
    assert fine != pytest.approx(run([e | {"created_at": None} for e in events]))
