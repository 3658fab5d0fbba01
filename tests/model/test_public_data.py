"""Accuracy and calibration on the public data sets, each example scored before it is learned."""

import math
from functools import cache

import numpy as np
import pytest

from tests.datasets import FEATURES, LOAD
from tests.support import Stream


@cache
def replayed(name, half_life=None, max_values=None):
    features = {"text": {"type": "text", "max_values": max_values}} if max_values else None
    output = {"predict_labelled": True, "top_k": 0 if features is None else 1}
    stream = Stream(features or FEATURES[name], model={"half_life": half_life}, output=output)
    predictions = stream.feed(LOAD[name]())
    assert stream.dead_letters == []
    return stream.model, {
        "accuracy": np.mean([p["prediction"] == p["label"] for p in predictions]),
        **calibration([p for p in predictions if p["probability"] is not None]),
    }


def calibration(predictions):
    """The calibration error over 15 bins, and the log loss with and without tempering."""
    confidence = np.array([p["probability"] for p in predictions])
    right = np.array([p["prediction"] == p["label"] for p in predictions])
    bins = np.minimum(confidence * 15, 14).astype(int)
    known = [p for p in predictions if p["label"] in p["log_scores"]]
    return {
        "error": np.abs(np.bincount(bins, confidence - right)).sum() / len(predictions),
        "loss": np.mean([-math.log(max(p["probabilities"][p["label"]], 1e-15)) for p in known]),
        "raw loss": np.mean([min(raw_loss(p), -math.log(1e-15)) for p in known]),
    }


def raw_loss(prediction):
    scores = prediction["log_scores"]
    best = max(scores.values())
    total = sum(math.exp(score - best) for score in scores.values())
    return math.log(total) + best - scores[prediction["label"]]


@pytest.mark.parametrize(
    ("name", "half_life", "floor"),
    [
        ("sms", None, 0.98),
        ("banking77", None, 0.76),
        ("adult", None, 0.83),
        ("elec2", None, 0.73),
        ("elec2", 50, 0.84),
        ("elec2", 10, 0.90),
    ],
)
def test_accuracy(name, half_life, floor):
    figures = replayed(name, half_life)[1]
    print(figures)
    assert figures["accuracy"] >= floor


@pytest.mark.parametrize(("name", "limit"), [("adult", 0.02), ("elec2", 0.05)])
def test_calibration_error(name, limit):
    assert replayed(name, None)[1]["error"] <= limit


@pytest.mark.parametrize("name", LOAD)
def test_tempering_costs_at_most_two_percent_of_log_loss(name):
    figures = replayed(name, None)[1]
    assert figures["loss"] <= 1.02 * figures["raw loss"]


def test_banking77_loses_under_a_point_at_half_its_vocabulary():
    model, whole = replayed("banking77", None)
    vocabulary = model.sizes()["text"].values
    model, halved = replayed("banking77", max_values=vocabulary // 2)
    print((vocabulary, halved["accuracy"]))
    assert model.sizes()["text"].values <= vocabulary // 2
    assert halved["accuracy"] > whole["accuracy"] - 0.01
