"""For any interleaving, every worker's model equals a replay's and that of `run`."""

import random

import pytest

from streamnb.container import pack
from tests.group.harness import NOW
from tests.kafka.memory import MemoryBroker
from tests.support import Stream

FEATURES = {
    "body": {"type": "text", "max_tokens": 4},
    "shop": "category",
    "amount": {"type": "number", "outliers": "keep"},  # which values are strays depends on order
    "paid": "binary",
}
FIELDS = {"time": "at", "retract": "retract", "weight": "weight"}
WINDOW = 600
START = NOW - 86400
PROBES = [{"body": f"w{n} w{n + 3}", "shop": f"s{n}", "amount": n, "paid": True} for n in range(4)]


def event(draw):
    words = " ".join(f"w{draw.randrange(12)}" for _ in range(draw.randint(1, 7)))
    found = {"body": words, "shop": f"s{draw.randrange(4)}", "paid": draw.random() < 0.5}
    return found | {"amount": draw.gauss(0, 3), "weight": draw.choice([None, None, 0.5, 3])}


def record(draw):
    """Few ids, so that they are labelled, corrected, retracted and used again."""
    id, label = {"id": draw.randrange(12)}, {"label": draw.choice("abc")}
    weight = {"weight": draw.choice([None, None, None, 0, 2])}
    kinds = [
        *[event(draw) | id, id | label | weight] * 3,
        *[event(draw) | id | label, id | {"retract": True}, event(draw) | label, event(draw)],
    ]
    return draw.choice(kinds)


def stream_of(draw, n=80):
    """Mostly in order. Some times stray by a few windows, and no two are equal."""
    records, now = [], START
    for number in range(n):
        now += draw.choice([1, 10, 100])
        stray = draw.choice([-5, -1, 1, 2, 9]) * WINDOW if draw.random() < 0.15 else 0
        records.append(record(draw) | {"at": now + stray + number / 1000})
    return [*records, event(draw) | {"at": NOW}]  # which ends every window


def play(group, draw, records, partitions):
    """Send, step, crash and wait in a random order."""
    queue, names = list(records), "abc"[: draw.randint(1, 3)]
    while queue:
        name, move = draw.choice(names), draw.random()
        if name not in group.running:
            group.start(name)
        elif move < 0.3:
            for each in (queue.pop(0) for _ in range(min(draw.randint(1, 8), len(queue)))):
                group.send([each], each["at"], draw.randrange(partitions))
        elif move < 0.34:
            group.crash(name, lose_disk=draw.random() < 0.5)
        else:
            group.now += draw.choice([0, 0, 1, 6])
            group.step(name)
    if not group.running:
        group.start()
    group.settle(20)


def scores_of(model):
    predictions = Stream(FEATURES, model, output={"top_k": 0}).feed(PROBES)
    found = {(n, c): s for n, p in enumerate(predictions) for c, s in p["log_scores"].items()}
    return found | {"examples": model.examples}


@pytest.mark.parametrize("seed", range(40))
def test_live_replay_and_run_agree(group_of, seed):
    draw = random.Random(seed)
    labels = {"window": f"{WINDOW}s", "default": draw.choice([None, "c"])}
    partitions, records = draw.randint(1, 3), stream_of(draw)
    sections = {"labels": labels, "events": FIELDS, "state": {"snapshot_every": "5s"}}
    group = group_of(FEATURES, partitions, MemoryBroker(seed=seed), **sections)
    play(group, draw, records, partitions)

    run = Stream(FEATURES, labels=labels, events=FIELDS)
    predictions = run.feed(records, draw.randint(1, 50))
    for model in [group.replayed(), *map(group.model, group.running)]:
        assert scores_of(model) == pytest.approx(scores_of(run.model), rel=1e-9, abs=1e-9)
    assert len(group.predictions()) == len(predictions)


@pytest.mark.parametrize("seed", range(12))
def test_workers_and_a_replay_agree_under_forgetting_and_strays(group_of, seed):
    draw = random.Random(seed)
    features = FEATURES | {"amount": "number"}
    model = {"half_life": draw.choice([20, 200, "30m"])}
    sections = {"labels": {"window": f"{WINDOW}s"}, "events": FIELDS, "model": model}
    records = stream_of(draw, 300)
    for each in draw.sample(records, 30):
        each["amount"] = each.get("amount") and 1e6
    group = group_of(features, 3, MemoryBroker(seed=seed), **sections)
    play(group, draw, records, 3)
    replayed = group.replayed()
    for model in map(group.model, group.running):
        assert model.class_weights() == pytest.approx(replayed.class_weights(), rel=1e-9)
        assert scores_of(model) == pytest.approx(scores_of(replayed), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_on_one_partition_crashes_change_no_bit_of_the_refinement(group_of, seed):
    draw = random.Random(seed)
    events = [event(draw) | {"at": START + n} for n in range(400)]
    for each in events[:-50]:
        each["label"] = "ab"[(each["shop"] < "s2") ^ each["paid"]]
    sections = {"events": FIELDS, "model": {"half_life": 300}, "output": {"target_precision": 0.8}}
    group = group_of(FEATURES, 1, MemoryBroker(seed=seed), **sections)
    play(group, draw, events, 1)

    run = Stream(FEATURES, **sections)
    expected, published = run.feed(events), group.predictions()
    assert expected[-1]["model"]["refined"]
    assert [p | {"source": None} for p in published] == [p | {"source": None} for p in expected]
    for model in [group.replayed(), *map(group.model, group.running)]:
        assert b"".join(pack(b"TEST", model.state())) == b"".join(pack(b"TEST", run.model.state()))
