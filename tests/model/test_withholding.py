"""Withholding the answers to events that are unlike the labelled ones."""

import random

import pytest

from streamnb.display import headlines
from tests.evaluation.support import evaluate
from tests.support import Stream

FEATURES = {"text": "text"}
FOREIGN = {"text": "words that never came"}


def tickets(count, seed=0):
    """Each of four classes has its own words, and a third of a ticket's words are its class's."""
    draw = random.Random(seed)

    def word(label):
        return f"{label if draw.random() < 0.33 else draw.choice('abcd')}{draw.randrange(40)}"

    labels = draw.choices("abcd", k=count)
    return [{"text": " ".join(word(x) for _ in range(8)), "label": x} for x in labels]


def published(events, **output):
    return Stream(FEATURES, output={"predict_labelled": True} | output).feed(events)


def test_nothing_is_withheld_for_it_before_there_is_a_familiarity():
    early = published([*tickets(19), FOREIGN], min_familiarity=0.5)[-1]
    assert early["familiarity"] is None and early["prediction"]


@pytest.mark.parametrize(
    ("output", "least"),
    [
        ({}, 0),
        ({"min_familiarity": 0.2}, 0.2),
        ({"target_precision": 0.2}, 0.05),
        ({"target_precision": 0.2, "min_familiarity": 0}, 0),
    ],
)
def test_exactly_the_answers_below_the_least_familiarity_are_withheld(output, least):
    *usual, foreign = published([*tickets(2000), FOREIGN], **output)[500:]
    assert [p["prediction"] is None for p in usual] == [p["familiarity"] < least for p in usual]
    withheld = sum(p["prediction"] is None for p in usual) / len(usual)
    assert least / 10 <= withheld <= 1.5 * least  # a model that is still learning withholds fewer
    assert (foreign["familiarity"], foreign["prediction"] is None) == (0, least > 0)


def test_a_class_that_reaches_its_threshold_is_named_however_unfamiliar():
    output = {"min_familiarity": 0.5, "thresholds": {"a": 0.01}}
    assert published([*tickets(200), FOREIGN], **output)[-1]["prediction"] == "a"


@pytest.mark.parametrize("labels", [{}, {"window": "1h"}])
def test_what_is_withheld_as_unfamiliar_does_not_count_towards_the_target(labels):
    """Events with no known word are always right here, which would hide the others' mistakes."""
    events = tickets(6000)
    for n in range(0, len(events), 2):
        events[n] = {"text": f"new{n}", "label": "a"}
    output = {"target_precision": 0.9, "predict_labelled": True}
    stream, given = Stream(FEATURES, output=output, labels=labels), []
    for start in range(0, len(events), 50):
        own = [event | {"id": start + n} for n, event in enumerate(events[start : start + 50])]
        given += stream.feed([event | {"label": None} for event in own] if labels else own)
        stream.feed([{"id": e["id"], "label": e["label"]} for e in own] if labels else [])
    pairs = [(p["prediction"], e["label"]) for p, e in zip(given, events, strict=True)][2000:]
    assert not any(answer for answer, _ in pairs[::2])
    right = [answer == label for answer, label in pairs if answer]
    assert len(right) > 300 and sum(right) / len(right) == pytest.approx(0.9, abs=0.03)
    unfamiliar = sum(p["familiarity"] < 0.05 for p in given[-1000:])
    assert stream.model.quality_report()["recent"]["unfamiliar"]["examples"] == unfamiliar


def test_evaluate_shows_what_each_level_costs():
    events = tickets(1500)
    rows = evaluate(events, FEATURES)["at_familiarity"]
    (row,) = (row for row in rows if row["min_familiarity"] == 0.1)
    lost = [p for p in published(events, min_familiarity=0.1)[20:] if not p["prediction"]]
    right = sum(next(iter(p["probabilities"])) == p["label"] for p in lost)
    assert (row["withheld"], row["accuracy"]) == (len(lost) / 1500, right / len(lost))
    result = evaluate(events, FEATURES, output={"min_familiarity": 0.1})
    (line,) = (line for line in headlines(result) if line.name == "Unfamiliar")
    assert line.value == f"{row['withheld']:.1%}" and f"{row['accuracy']:.1%}" in line.note
    assert result["coverage_curve"][-1]["coverage"] <= 1 - row["withheld"]
