"""Each model answers as a service would that had only its tenant and its label field."""

import random

import pytest

from streamnb.tenants.models import Key
from tests.support import Stream
from tests.tenants.streams import FEATURES, TARGETS, TENANTS, sections, tickets

OWN = {"priority": {"target_precision": 0.9, "thresholds": {"high": 0.4}}}


def alone(events, tenant, target, late):
    own = sections(late, tenant=None, label=target)
    own["output"] |= OWN.get(target, {})
    # A service with one field would refuse the late labels that bring only the other.
    mine = [e for e in events if e["account"] == tenant and {"body", target, "retract"} & set(e)]
    stream = Stream(FEATURES, **own)
    return stream.feed(mine), stream.model


def without(prediction, *keys):
    return {key: value for key, value in prediction.items() if key not in keys}


def assert_as_alone(predictions, models, events, late):
    for tenant in TENANTS:
        for target in TARGETS:
            expected, model = alone(events, tenant, target, late)
            own = [p for p in predictions if p["tenant"] == tenant and target in p["targets"]]
            found = [{"id": p["id"]} | p["targets"][target] for p in own]
            assert found == [without(p, "source") for p in expected]
            together = models.to_read(Key(str(tenant), target))
            assert together.class_weights() == model.class_weights()
            assert together.quality_report() == model.quality_report()
            assert model.examples > 0


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_through_restarts_and_any_batches(seed, late):
    chance, events = random.Random(seed), list(tickets(seed, 500, late))
    stream, predictions, start = Stream(FEATURES, **sections(late, targets=OWN)), [], 0
    while start < len(events):
        size = chance.choice([1, 7, 90])
        predictions += stream.feed(events[start : start + size])
        start += size
        if chance.random() < 0.3:
            stream.change_config(stream.config)
    assert_as_alone(predictions, stream.models, events, late)


def test_with_a_default_for_one_field():
    """The windows' clock is shared, so only what is learned in the end is the same."""
    events = list(tickets(0, 400, late=True))
    own = sections(True, targets={"priority": {"default": "low"}}, model={})
    together = Stream(FEATURES, **own)
    together.feed(events)
    together.end_windows()
    for tenant in TENANTS:
        for target, labels in ("team", {}), ("priority", {"default": "low"}):
            own = sections(tenant=None, label=target, labels={"window": "20s"} | labels, model={})
            single = Stream(FEATURES, **own)
            single.feed([event for event in events if event["account"] == tenant])
            single.end_windows()
            weights = together.models.to_read(Key(str(tenant), target)).class_weights()
            assert weights == single.model.class_weights() != {}


def test_packing_idle_models_changes_nothing():
    events = [
        event | {"account": f"{event['account']}-{number % 40}"}
        for number, event in enumerate(tickets(0, 600))
    ]
    roomy = Stream(FEATURES, **sections())
    expected = roomy.feed(events, 50)
    budget = roomy.models.nbytes // 2
    tight = Stream(FEATURES, **sections(model={"half_life": "200s", "max_memory": budget}))
    assert tight.feed(events, 50) == expected
    assert tight.models.nbytes <= budget


def test_one_field_as_a_string_keeps_the_plain_shape():
    events = list(tickets(0, 50))
    found = Stream(FEATURES, **sections(label="team")).feed(events)
    listed = Stream(FEATURES, **sections(label=["team"])).feed(events)
    assert found == [without(p, "targets") | p["targets"]["team"] for p in listed] != []
