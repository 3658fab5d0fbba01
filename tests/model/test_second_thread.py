"""Deciding a block on a second thread, while the next is prepared, changes nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.model import blocks
from streamnb.model.decision.decision import Decision
from tests.model.streams import plain
from tests.model.test_decision import EVERYTHING, FEATURES, mixed
from tests.support import Stream


@pytest.fixture
def deciders(monkeypatch):
    """The threads that have decided a block."""
    found, decide = set(), Decision.decide

    def noting(*arguments):
        found.add(threading.current_thread())
        return decide(*arguments)

    monkeypatch.setattr(Decision, "decide", noting)
    return found


def with_corrections(events):
    """Every fifth event gets another label three events later. A class is new halfway."""
    for id, event in enumerate(events):
        yield event | {"id": id} | ({"label": "new"} if id == len(events) // 2 else {})
        if id % 5 == 3:
            yield {"id": id - 3, "label": "a"}


@pytest.mark.parametrize("explain", [0, 3])
def test_it_changes_no_bit(monkeypatch, deciders, explain):
    def fed(rows):
        monkeypatch.setattr(blocks, "most_rows", lambda slots, views: rows)
        output, model = EVERYTHING | {"explain": explain}, {"max_memory": "1MiB"}
        stream = Stream(FEATURES, labels={"window": "1h"}, output=output, model=model)
        return stream.feed(with_corrections(mixed(900))), plain(stream.model.state())

    expected = fed(10_000)
    assert deciders == {threading.current_thread()}
    assert fed(16) == expected
    assert len(deciders) > 1


@pytest.mark.parametrize("failing", [(ThreadPoolExecutor, "submit"), (threading.Thread, "start")])
def test_where_no_thread_can_start_the_caller_decides(monkeypatch, failing):
    def refuse(*arguments):
        raise RuntimeError

    monkeypatch.setattr(blocks, "most_rows", lambda slots, views: 16)
    expected = Stream(FEATURES, output=EVERYTHING).feed(mixed(100))
    monkeypatch.setattr(*failing, refuse)
    assert Stream(FEATURES, output=EVERYTHING).feed(mixed(100)) == expected


def test_its_error_is_raised_and_it_ends(monkeypatch):
    decide, caller = Decision.decide, threading.current_thread()

    def failing(*arguments):
        if threading.current_thread() is not caller:
            raise MemoryError
        return decide(*arguments)

    monkeypatch.setattr(Decision, "decide", failing)
    monkeypatch.setattr(blocks, "most_rows", lambda slots, views: 16)
    before = set(threading.enumerate())
    with pytest.raises(MemoryError):
        Stream(FEATURES).feed(mixed(100))
    assert set(threading.enumerate()) <= before
