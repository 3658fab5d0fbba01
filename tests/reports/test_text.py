"""Text as people write it. Each folder has a config and a synthetic input."""

import tomllib
from pathlib import Path

import pytest

from tests.support import Stream


def predictions_of(case):
    folder = Path(__file__).parent / case
    stream = Stream(**tomllib.loads((folder / "streamnb.toml").read_text()))
    predictions = stream.feed((folder / "input.jsonl").read_bytes().splitlines())
    assert not stream.dead_letters
    return {prediction["id"]: prediction for prediction in predictions}


@pytest.mark.parametrize(
    ("case", "id", "label", "evidence"),
    [
        ("emoji", "q", "bad", 2),
        ("invisible-characters", "hidden", "spam", 2),
        ("turkish-case", "upper", "spam", 2),
        ("arabic-forms", "tatweel", "spam", 2),
        ("arabic-forms", "vowels", "spam", 1),
        ("korean-particles", "q", "refund", 1),
    ],
)
def test_the_words_are_recognised(case, id, label, evidence):
    prediction = predictions_of(case)[id]
    assert (prediction["prediction"], prediction["evidence"]) == (label, evidence)


@pytest.mark.parametrize(
    ("case", "plain", "other"),
    [
        ("invisible-characters", "plain", "hidden"),
        ("turkish-case", "lower", "upper"),
        ("arabic-forms", "plain", "tatweel"),
    ],
)
def test_both_spellings_score_the_same(case, plain, other):
    predictions = predictions_of(case)
    assert predictions[other]["log_scores"] == predictions[plain]["log_scores"]
