"""A new leader may lack records that were read. The fault suite holds real elections."""

import pytest

from streamnb.errors import Fatal
from streamnb.service import worker
from tests.service.common import FEATURES, WINDOW, examples, split


@pytest.mark.parametrize("new", [0, 30, 100, 150])
@pytest.mark.parametrize("state", ["running", "stopped", "just started"])
def test_input_is_read_on_from_where_the_logs_diverge(group_of, caplog, monkeypatch, state, new):
    monkeypatch.setattr(worker, "PROBE_EVERY", 0)
    service = group_of(FEATURES)
    service.drain(examples(120))
    if state == "stopped":
        service.crash()
    if state == "just started":
        service.take_over()
    service.log("events").elect(end=20)
    service.drain(examples(new, 1))
    assert service.model().examples == 120 + new
    service.take_over()
    service.drain(examples(5, 2))
    assert service.model().examples == 125 + new
    assert caplog.text.count("test-events[0] has lost offsets 20 to 119 after they were read") == 1


def test_a_clean_election_changes_nothing(group_of, caplog):
    service = group_of(FEATURES, labels=WINDOW)
    events, labels = split(examples(50))
    service.drain(events)
    first = service.worker()
    caplog.clear()
    for suffix in "events", "join", "model":
        service.log(suffix).elect()
    service.drain(labels)
    assert (service.worker(), service.model().examples, caplog.text) == (first, 50, "")


def test_a_cut_in_the_join_topic_is_a_loss_that_must_be_accepted(group_of):
    service = group_of(FEATURES, labels=WINDOW)
    kept, labels = split(examples(10))
    service.drain(kept)
    end = service.log("join").end
    service.drain(split(examples(10), "lost")[0])
    service.crash()
    service.log("join").elect(end)
    with pytest.raises(Fatal, match=r"test-join\[0\] has lost offsets .* --accept-lost-input"):
        service.take_over()
    service.take_over(accept_loss=True)
    service.drain(labels)
    assert service.model().examples == 10


def test_a_lesson_lost_between_two_others_is_noticed(group_of):
    service = group_of(FEATURES)
    service.drain(examples(10))
    end = service.log("model").end
    service.send(examples(10, 1))
    service.worker().step()
    service.log("model").elect(end)  # before its writer has read it back
    service.drain(examples(10, 2))
    snapshot = service.worker().replica.snapshot()
    with pytest.raises(Fatal, match=r"lessons before it are lost.*streamnb restore"):
        service.take_over()
    service.restore(snapshot)
    service.drain()
    assert service.model().examples == 30
