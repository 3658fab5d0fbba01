"""Renaming and merging classes, and listing those that may be predicted."""

import pytest

from tests.service.common import FEATURES, PROBE, examples, split
from tests.support import Stream, config_of

LATE = {"labels": {"window": "1h"}, "events": {"retract": "undo"}}


def relabelled(events, **names):
    return [event | {"label": names.get(event["label"], event["label"])} for event in events]


def scores_after(events):
    stream = Stream(FEATURES)
    stream.feed(events)
    return pytest.approx(stream.scores(PROBE), abs=1e-9)


@pytest.mark.parametrize(
    ("aliases", "names"),
    [
        ({"fraud": "risk"}, {"fraud": "risk"}),
        ({"FRAUD": "billing"}, {"fraud": "billing"}),
        ({"fraud": "billing", "billing": "money"}, {"fraud": "money", "billing": "money"}),
    ],
    ids=["a new name", "into another class", "a chain"],
)
def test_aliases_give_the_model_that_only_ever_saw_their_targets(aliases, names):
    stream, events = Stream(FEATURES), examples(400)
    stream.feed(events[:300])
    stream.change_config(config_of(FEATURES, model={"aliases": aliases}))
    stream.feed(events[300:])
    assert stream.scores(PROBE) == scores_after(relabelled(events, **names))
    assert stream.model.quality_report()["overall"]["classes"].keys() == stream.scores(PROBE).keys()


def test_a_correction_finds_its_example_after_the_alias_is_gone():
    stream, truth = Stream(FEATURES, **LATE), examples(100)
    events, labels = split(truth)
    stream.feed([*events, *(label | {"label": "cards"} for label in labels)])
    stream.change_config(config_of(FEATURES, model={"aliases": {"cards": "fraud"}}, **LATE))
    stream.change_config(config_of(FEATURES, **LATE))
    stream.feed(labels)
    assert stream.scores(PROBE) == scores_after(truth)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"aliases": {"a": "b", "b": "A"}}, "go in a circle"),
        ({"aliases": {"a": " "}}, "empty label"),
        ({"aliases": {"a": "b"}, "classes": ["c"]}, "'a' stands for 'b', which classes lacks"),
    ],
)
def test_aliases_that_lead_nowhere_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        config_of(FEATURES, model=model)


def test_a_class_that_the_list_leaves_out_is_never_predicted_and_keeps_its_counts():
    stream = Stream(FEATURES)
    stream.feed(examples(300))
    before = stream.predict(PROBE)
    others = [label for label in before["log_scores"] if label != before["prediction"]]
    stream.change_config(config_of(FEATURES, model={"classes": others}))
    listed = stream.predict(PROBE)
    assert listed["log_scores"] == {label: before["log_scores"][label] for label in others}
    assert sum(listed["probabilities"].values()) == pytest.approx(1)
    stream.change_config(config_of(FEATURES))
    assert stream.predict(PROBE)["probabilities"] == before["probabilities"]


def test_a_listed_class_is_admitted_though_junk_fills_max_classes():
    stream = Stream(FEATURES, model={"max_classes": 3})
    stream.feed([PROBE | {"label": f"junk{n}"} for n in range(3)])
    stream.change_config(config_of(FEATURES, model={"max_classes": 3, "classes": ["real"]}))
    stream.feed([PROBE | {"label": "real"}])
    assert (stream.predict(PROBE)["prediction"], stream.dead_letters) == ("real", [])
