"""The metrics of what a worker decides, on the in-memory broker."""

import time
from collections import Counter

from streamnb.http.worker_metrics import registry_of
from streamnb.service.status import MOST_NAMES, OTHER, Status, Tally
from tests.support import config_of

FEATURES = {"body": "text", "amount": "number"}
TAUGHT = [{"body": "refund", "label": "billing"}, {"body": "stolen", "label": "fraud"}] * 20


def metrics(group, name="a"):
    group.settle(seconds=20)
    families = registry_of(group.config, group.worker(name)._status).collect()
    samples = (sample for family in families for sample in family.samples)
    return {
        "/".join([s.name.removeprefix("streamnb_"), *s.labels.values()]): s.value for s in samples
    }


def test_answers_abstentions_and_unknown_tokens_are_counted(group_of):
    group = group_of(FEATURES, output={"min_probability": 0.7})
    group.start()
    group.send([*TAUGHT, *[{"body": "lonely", "label": "one person's words"}] * 9])
    bodies = ["refund", "refund", "stolen purse", "lonely", "never seen"]
    group.send([*({"body": body} for body in bodies), {"body": "refused", "amount": "x"}])
    values = metrics(group)
    answers = {name: value for name, value in values.items() if name.startswith("answers_")}
    assert answers == {
        "answers_total/billing": 2,
        "answers_total/fraud": 1,
        f"answers_total/{OTHER}": 1,
    }
    assert values["abstentions_total"] == 1
    assert values["tokens_total/body"] == 49 + 7
    assert values["unknown_tokens_total/body"] == 3 + 3
    assert values["tokens_total/amount"] == 0
    assert not values.keys() & {"threshold_ratio", "pending_events"}


def test_abstaining_lowers_coverage_and_leaves_accuracy_alone(group_of):
    group = group_of(FEATURES, output={"target_precision": 0.99})
    group.start()
    group.send(TAUGHT)
    values = metrics(group)
    assert values["accuracy_ratio/recent"] == 38 / 40  # the first of each class is missed
    assert (values["coverage_ratio/recent"], values["threshold_ratio"]) == (0, 1)
    assert "precision_ratio/recent" not in values
    group.send(TAUGHT * 30)
    values = metrics(group)
    assert values["threshold_ratio"] == group.model().track_record.threshold(0.99) < 1
    assert values["precision_ratio/recent"] == 1
    assert 0.5 < values["coverage_ratio/overall"] < 1


def test_the_target_is_exported_with_tenants_too():
    events = {"tenant": "account", "label": ["team", "rank"]}
    config = config_of(FEATURES, events=events, targets={"team": {"target_precision": 0.9}})
    value = registry_of(config, Status()).get_sample_value
    targets = [value("streamnb_target_precision_ratio", {"target": t}) for t in events["label"]]
    assert targets == [0.9, None]


def test_each_class_has_its_precision_and_recall_once_it_has_ten_examples(group_of):
    group = group_of(FEATURES, output={"thresholds": {"fraud": 0.5}})
    group.start()
    group.send([*TAUGHT, *[{"body": "stolen", "label": "a stray text"}] * 2])
    values = metrics(group)
    figures = [values[f"class_{name}/recent/fraud"] for name in ("precision_ratio", "recall_ratio")]
    assert figures == [19 / 21, 19 / 20]
    assert values["rule_precision_ratio/recent/threshold"] == 19 / 21
    assert values["rule_precision_ratio/recent/probability"] == 19 / 20
    assert not [name for name in values if "stray text" in name]


def test_unfamiliar_predictions_are_counted_once_they_can_be_told(group_of):
    group = group_of(FEATURES)
    group.start()
    group.send([{"body": "too early"}, *TAUGHT, *({"body": x} for x in ("refund", "never seen"))])
    values = metrics(group)
    assert (values["rated_predictions_total"], values["unfamiliar_predictions_total"]) == (2, 1)


def test_pending_events_add_up_across_workers_and_go_with_their_window(group_of):
    group = group_of(FEATURES, 2, labels={"window": "1m"})
    group.start("a")
    group.start("b")
    group.send([{"id": n, "body": "refund"} for n in range(30)])
    held = [metrics(group, name)["pending_events"] for name in "ab"]
    assert sum(held) == 30 > max(held)
    group.now += 3700
    group.send([{"body": "later"}])
    assert [metrics(group, name)["pending_events"] for name in "ab"] == [0, 0]


def test_class_names_are_few_short_and_plain():
    status = Status()
    status.committed(Tally(answers=Counter(["a\x1b[2J\n" + "b" * 500])))
    for _ in range(2):
        status.committed(Tally(answers=Counter(map(str, range(300)))))
    answers = status.total.answers
    assert next(iter(answers)) == "a\\x1b[2J\\n" + "b" * 58
    assert (len(answers), answers.total(), answers["0"]) == (MOST_NAMES + 1, 601, 2)


def test_a_slow_count_of_pending_events_is_seldom_repeated(monkeypatch):
    status, now = Status(), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def count():
        now[0] += 0.1
        return int(now[0])

    seen = []
    for now[0] in 0, 5, 99, 101:
        status.count_pending(count)
        seen.append(status.pending)
    assert seen == [0, 0, 0, 101]
