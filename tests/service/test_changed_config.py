"""Starting again, or one by one, with other features or settings."""

import pytest

from tests.service.common import (
    FEATURES,
    OFTEN,
    PROBE,
    RDKAFKA,
    WINDOW,
    assert_taught,
    await_examples,
    await_shares,
    examples,
    probe,
    refusal,
    teach,
    without,
)

pytestmark = pytest.mark.kafka


def test_model_is_kept_through_a_new_alpha_and_features_that_come_and_go(deploy):
    service, old, new = deploy(without("country", FEATURES)), examples(100), examples(100, 1)
    teach(service, old)
    changes = {"body": {"type": "text", "alpha": 2}, "country": "category", "paid": None}
    service.settings["features"] = without("paid", FEATURES | changes)
    seen = [without("country", event) for event in old] + new
    assert_taught(teach(service, new), seen, service.settings["features"])
    assert_taught(teach(service, [], worker="empty"), seen, service.settings["features"])


def test_changed_meaning_is_refused_by_name_and_the_way_forward_works(deploy):
    service, old, new = deploy(FEATURES, RDKAFKA), examples(100), examples(100, 1)
    teach(service, old)
    pairs = {"type": "text", "ngrams": 2}
    service.settings["features"] = FEATURES | {"body": pairs}
    message = refusal(service.start(ready=False))
    assert "'body'" in message and "ngrams" in message and "field = 'body'" in message
    service.settings["features"] = FEATURES | {"amount": "category"}
    message = refusal(service.start("empty", ready=False))
    assert "'amount'" in message and "type" in message

    service.settings["features"] = FEATURES | {"pairs": pairs | {"field": "body"}}
    seen = old + [event | {"pairs": event["body"]} for event in new]
    event = PROBE | {"pairs": PROBE["body"]}
    assert_taught(teach(service, new), seen, FEATURES | {"pairs": pairs}, event)


def test_rolling_deploy_adds_a_feature_that_the_old_config_cannot_take_away(deploy):
    state = OFTEN | {"checkpoint_every": 1}
    service = deploy(without("country", FEATURES), partitions=2, state=state)
    old = [service.start("a"), service.start("b", kafka={"client": RDKAFKA})]
    await_shares(service, old, 2)
    added = {"features": {"country": "category"}}
    during, after = [without("country", event) for event in examples(3000)], examples(100, 1)
    service.send(during[:100])
    new = service.start("c", ready=False, **added)
    for start in range(100, len(during), 100):
        service.send(during[start : start + 100])
    for worker in old:
        assert "same config" in refusal(worker)
    await_shares(service, [new], 2)
    service.send(after)

    assert "running workers" in refusal(service.start("a", ready=False))
    workers = [new, service.start("a", **added)]
    await_examples(service, len(during + after), "ac")
    for partition in await_shares(service, workers, 2):
        assert_taught(probe(service, partition=partition), during + after)


def test_conflicting_workers_refuse_to_mix_even_before_anything_is_learned(deploy):
    service, events = deploy(FEATURES, RDKAFKA), examples(50)
    first = service.start()
    assert "'amount'" in refusal(service.start("b", ready=False, features={"amount": "category"}))
    service.send(events)
    assert_taught(probe(service), events)
    assert first.code is None


def test_retraction_takes_nothing_from_a_feature_that_was_learned_anew(deploy):
    service = deploy(FEATURES, RDKAFKA, labels=WINDOW, events={"retract": "undo"})
    old, new = examples(50), examples(100, 1)
    teach(service, [event | {"id": row} for row, event in enumerate(old)])
    teach(service, [], features={"body": None})
    teach(service, new)
    assert_taught(teach(service, [{"id": row, "undo": True} for row in range(len(old))]), new)
