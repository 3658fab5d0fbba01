"""Text as people write it. Each folder has a config and a synthetic input."""

import tomllib
from pathlib import Path
from statistics import fmean

import pytest

from tests.files.reading import events
from tests.infer.support import Inferred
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


def trained(case, feature="text"):
    """A function from a table of the case to the share of its rows that the model gets right."""
    folder, stream = Path(__file__).parent / case, Stream({"text": feature})
    stream.feed(events(folder / "train.csv", stream.config))

    def accuracy(name):
        rows = events(folder / name, stream.config)
        predictions = stream.feed([{"text": row["text"]} for row in rows])
        pairs = zip(rows, predictions, strict=True)
        return fmean(row.get("label", "spam") == each["prediction"] for row, each in pairs)

    return accuracy


def test_html_mail_is_sorted_as_well_as_its_words():
    accuracy = trained("html-mail")
    assert accuracy("html.csv") == accuracy("plain.csv") > 0.95


def test_init_finds_that_signatures_are_best_left_out(tmp_path):
    path = Path(__file__).parent / "mail-signatures/train.csv"
    feature = Inferred(path, tmp_path).features["text"]
    assert feature == {"type": "text", "mail": True}
    accuracy = trained("mail-signatures", feature)
    assert accuracy("signed.csv") == accuracy("plain.csv") > 0.95


def test_words_are_known_without_their_accents():
    assert trained("accents-left-off")("bare.csv") > 0.9


def test_words_are_known_through_look_alike_letters():
    assert trained("lookalike-letters")("ask.csv") >= 0.9
