"""What a prediction holds."""

import math
import random

import pytest

from tests.support import Stream

SHAPES = [{"t": "round", "label": "ball"}] * 3 + [
    {"t": "flat", "label": "disc"},
    {"t": "flat", "label": "card"},
]


def taught(examples=SHAPES, **output):
    stream = Stream({"t": "text"}, output=output, model={"calibrate": False, "refine": False})
    stream.feed(examples)
    return stream


def test_a_whole_prediction():
    ball, flat = 3 / 5 * 3.1 / 3.2, 1 / 5 * 0.1 / 1.2
    total = ball + 2 * flat
    assert taught().predict({"id": "t-17", "t": "Round, unheard-of", "other": 1}) == {
        "id": "t-17",
        "prediction": "ball",
        "probability": pytest.approx(ball / total),
        "log_scores": pytest.approx(
            {"ball": math.log(ball), "card": math.log(flat), "disc": math.log(flat)}
        ),
        "probabilities": pytest.approx(
            {"ball": ball / total, "card": flat / total, "disc": flat / total}
        ),
        "familiarity": None,
        "evidence": 1,
        "model": {"examples": 5, "refined": False},
        "source": {"line": 6},
    }


def test_before_anything_is_learned():
    p = taught([]).predict({"t": "round"})
    assert [p[key] for key in ("id", "prediction", "probability")] == [None] * 3
    assert (p["log_scores"], p["probabilities"], p["evidence"]) == ({}, {}, 0)


def test_one_class_has_no_probability():
    prediction = taught(SHAPES[:1]).predict({"t": "round"})
    assert (prediction["prediction"], prediction["probability"]) == ("ball", None)


@pytest.mark.parametrize(("top_k", "listed"), [(0, 3), (1, 1), (2, 2), (10, 3)])
def test_the_best_come_first_and_ties_go_to_the_label_that_sorts_first(top_k, listed):
    prediction = taught(top_k=top_k).predict({"t": "flat"})
    expected = ["card", "disc", "ball"][:listed]
    assert list(prediction["log_scores"]) == list(prediction["probabilities"]) == expected
    assert prediction["probability"] == taught().predict({"t": "flat"})["probability"]


@pytest.mark.parametrize(("text", "expected"), [("round", "ball"), ("flat", None)])
def test_under_min_probability_only_the_prediction_is_null(text, expected):
    unlimited = taught().predict({"t": text})
    assert taught(min_probability=0.8).predict({"t": text}) == unlimited | {"prediction": expected}


@pytest.mark.parametrize("label", [None, "", "  "])
def test_an_empty_label_is_no_label(label):
    assert "label" not in taught().predict({"t": "round", "label": label})


def test_a_labelled_event_is_scored_before_it_is_learned():
    examples = [{"t": "x", "label": "Spam"}, {"t": "x", "label": " SPAM"}]
    assert taught([]).feed(examples) == []
    predictions = taught([], predict_labelled=True).feed(examples)
    assert [(p["prediction"], p["label"]) for p in predictions] == [(None, "Spam"), ("Spam",) * 2]


@pytest.mark.parametrize("id", ["t-1", 17, 2**70, 1.5, 'a"\n<b>'])
def test_an_id_comes_back_as_it_was_written(id):
    assert taught().predict({"id": id, "t": "round"})["id"] == id


def test_tempering_softens_overconfidence_and_keeps_scores_and_order():
    draw = random.Random(0)
    words = draw.choices("ab", k=500)
    examples = [{"t": f"{w} " * 9, "label": w if draw.random() < 0.8 else "c"} for w in words]
    tempered, probe = Stream({"t": "text"}, model={"refine": False}), {"t": "a " * 9}
    tempered.feed(examples)
    soft, raw = tempered.predict(probe), taught(examples).predict(probe)
    assert list(soft["log_scores"].items()) == list(raw["log_scores"].items())
    assert list(soft["probabilities"].values()) == sorted(soft["probabilities"].values())[::-1]
    assert raw["probability"] > 0.99 and 0.6 < soft["probability"] < 0.9
