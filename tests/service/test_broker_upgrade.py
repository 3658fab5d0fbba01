"""State from a broker without topic ids, after an upgrade has given each topic one."""

import shutil

import pytest

from streamnb.errors import Fatal
from streamnb.kafka.client import NO_TOPIC_ID
from streamnb.state.snapshot import Snapshot
from tests.service.common import FEATURES, PROBE, WINDOW, assert_taught, examples, split

TRUTH = examples(60)
EVENTS, LABELS = split(TRUTH)


@pytest.fixture
def service(group_of):
    """Half the events have a wrong label, of which the snapshot holds twenty."""
    service = group_of(FEATURES, labels=WINDOW, partitions=2)
    topics = service.broker.topics
    upgraded = dict(topics)
    topics.update({name: topic._replace(id=NO_TOPIC_ID) for name, topic in upgraded.items()})
    mistakes = [label | {"label": "mistake"} for label in LABELS[:30]]
    service.drain(EVENTS + mistakes[:20])
    service.store().save(service.worker().replica.snapshot())
    service.drain(mistakes[20:])
    service.crash()
    topics.update(upgraded)
    service.broker.grow("test-join", 3)
    return service


@pytest.mark.parametrize("way", ["its disk", "a wiped disk", "restore", "restore after a start"])
def test_state_carries_on(service, way):
    if way == "a wiped disk":
        shutil.rmtree(service.store().folder)
    if way == "restore after a start":
        service.drain()
    if "restore" in way:
        service.restore(Snapshot.read(service.store().paths()[0]))
    service.drain(LABELS[:25])
    service.take_over()
    service.drain(LABELS[25:])
    service.drain([PROBE])
    *earlier, last = service.predictions()
    assert len(earlier) == len(EVENTS)
    assert_taught(last, TRUTH)


@pytest.mark.parametrize(("suffix", "said"), [("events", "made anew"), ("model", "restore")])
def test_a_topic_that_is_recreated_later_is_noticed(service, suffix, said):
    service.drain()
    service.store().save(service.worker().replica.snapshot())
    service.crash()
    service.broker.delete(f"test-{suffix}")
    with pytest.raises(Fatal, match=said):
        service.take_over()


def test_a_log_that_is_deleted_before_the_first_start_is_noticed(service):
    service.store().paths()[0].unlink()
    service.broker.delete("test-model")
    with pytest.raises(Fatal, match="has been deleted"):
        service.take_over()
