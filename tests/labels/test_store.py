"""What is pending lies on disk, where it may be damaged, copied, let go of or erased."""

import random
import sqlite3
from contextlib import closing

import pytest

from streamnb.join import index
from streamnb.join.join import Join
from streamnb.join.store import Store
from streamnb.join.targets import targets_of
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.state import session, store
from tests.model.streams import NOON
from tests.service.common import FEATURES, WINDOW, examples, split
from tests.support import config_of

CONFIG = config_of(FEATURES, labels=WINDOW)
EVENTS, LABELS = split(examples(20))


def fed(pending, rows):
    """The counts that a new model has from these rows."""
    offline = Offline(Router(CONFIG), Join(CONFIG, targets_of(CONFIG), pending))
    offline.process(rows, range(len(rows)))
    model = offline.router.models.only
    return model.class_weights(), model.summary("amount").means.tolist(), model.sizes()["body"]


def loaded(pending):
    list(pending.load())
    return pending


def test_a_flipped_bit_is_noticed_or_harmless(tmp_path):
    path, chance, noticed = tmp_path / "pending.sqlite", random.Random(0), 0
    with closing(Store(path)) as pending:
        fed(pending, EVENTS)
        pending.commit()
        good = fed(pending, LABELS)
    data = path.read_bytes()
    for place in chance.sample([place for place, byte in enumerate(data) if byte], 60):
        damaged = bytearray(data)
        damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            with closing(Store(path)) as pending:
                assert fed(loaded(pending), LABELS) == good, place
        except sqlite3.DatabaseError:
            noticed += 1
    assert noticed > 30


@pytest.mark.parametrize("start", range(4))
def test_a_copy_that_lacks_the_first_changes_holds_the_later_ids(start):
    original, copy = Store(None, replicated=True), Store(None)
    for events in EVENTS[:5], EVENTS[5:]:
        fed(original, events)
    changes = original.take_changes()
    copy.replay(changes[start:] + changes[-2:])
    assert sum(fed(loaded(copy), LABELS)[0].values()) == (15 if start else 20)


def test_an_index_that_has_outgrown_memory_finds_every_id(monkeypatch):
    monkeypatch.setattr(index, "_MOST_IN_MEMORY", 1024)
    (events, labels), pending = split(examples(3000)), Store(None)
    for start in range(0, len(events), 500):
        fed(pending, events[start : start + 500])
    assert (pending.count(), sum(fed(pending, labels)[0].values())) == (3000, 3000)


@pytest.mark.parametrize("strays", [0, 5])
def test_run_lets_events_go_at_the_second_save_after_their_time(tmp_path, strays):
    config = config_of(FEATURES, labels=WINDOW, events={"time": "at"}, state={"dir": tmp_path})
    first = [{"id": n, "body": "bygone", "at": NOON} for n in range(100)]
    first[50:50] = [{"id": "stray", "body": "x", "at": 4e9}] * strays
    later = [{"body": "x", "at": 3e9 if strays else NOON + 7300}] * 100
    held = []
    for rows in first, later, later:
        with session.learning(config, store.Store(tmp_path)) as run:
            run.offline.process(rows, range(len(rows)))
            run.save()
        held.append(b"bygone" in (tmp_path / "pending.sqlite").read_bytes())
    assert held == [True, True, False]
