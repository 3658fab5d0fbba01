"""A replay joins as the live stream did, whichever partition happens to be read first."""

import pytest

from streamnb.state.lesson import Lesson
from tests.service.common import (
    FEATURES,
    PROBE,
    PYTHON,
    RDKAFKA,
    WINDOW,
    assert_taught,
    examples,
    hours_ago,
    probe,
    split,
)

pytestmark = pytest.mark.kafka

EVENTS, LABELS = 0, 1
PADDING = 20


def was_read_first(service, fast, ahead_of):
    """Whether a partition was read to its end while the other was still in its null values."""
    reached, ends = {}, service.outside.spans(service.input)
    for record in service.outside.read(f"{service.name}-model")[1:]:
        reached |= Lesson.decode(record.value).advance.positions
        if reached[f"{service.input}[{fast}]"].offset == ends[fast][1]:
            return reached[f"{service.input}[{ahead_of}]"].offset <= PADDING
    return False


def assert_replays(service, records, slow, truth):
    """`records` are (partition, hours ago, value). Null values hold up the `slow` partition."""
    service.send([None] * PADDING, partition=slow, key=b"x" * 1_000_000, timestamp=hours_ago(100))
    partitions, ages, values = map(list, zip(*sorted(records, key=lambda r: -r[1]), strict=True))
    service.send(values, partition=partitions, timestamp=list(map(hours_ago, ages)))
    service.send([PROBE])
    service.start()
    service.drain()
    assert was_read_first(service, 1 - slow, ahead_of=slow)
    assert_taught(probe(service), truth)
    assert service.dead_letters() == []  # an unmatched label waits for a window after it was read


@pytest.mark.parametrize(("client", "slow"), [(PYTHON, EVENTS), (RDKAFKA, LABELS)])
def test_two_days_with_one_partition_far_behind(deploy, client, slow):
    service, truth, records = deploy(FEATURES, client, 2, labels=WINDOW), examples(480), []
    events, labels = split(truth)
    for row, (event, label) in enumerate(zip(events, labels, strict=True)):
        age, delay = 52 - row / 10, 1.5 if row % 4 == 0 else 0.5
        records += [(EVENTS, age, event), (LABELS, age - delay, label)]
    del truth[::4]
    assert_replays(service, records, slow, truth)


def test_correction_that_came_too_late_does_not_displace_the_label(deploy):
    service, truth, records = deploy(FEATURES, RDKAFKA, 2, labels=WINDOW), examples(20), []
    events, labels = split(truth)
    too_late = [label | {"label": "too late"} for label in labels]
    for row, event in enumerate(events):
        records += [(EVENTS, 10, event), (LABELS, 9.5, labels[row])]
        records += [(LABELS, 8.8 if row % 2 else 5, too_late[row])]
    assert_replays(service, records, EVENTS, truth)
