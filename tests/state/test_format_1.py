"""What format 1 stored must open in every later release. Never write these synthetic files anew."""

import json
from pathlib import Path

import pytest

from streamnb.labels.pending import Change, Pending
from streamnb.model.model import Model
from streamnb.service import join_records, log_records
from streamnb.state.ledger import Ledger
from streamnb.state.lesson import Lesson
from streamnb.state.snapshot import Snapshot
from tests.support import Stream


def stored(name):
    return (Path(__file__).parent / "format-1" / name).read_bytes()


def assert_whole(model, ledger):
    expected = json.loads(stored("expected.json"))
    scores = Stream(model.settings.features, model).scores(expected["event"])
    assert scores == pytest.approx(expected["log_scores"], rel=0, abs=1e-12)
    assert model.quality.report(model.bayes.classes.labels)["overall"]["examples"] == 20
    assert ledger.positions["e[0]"].offset == 20 and ledger.holds("j[0]", 2)


def test_a_snapshot():
    snapshot = Snapshot.decode(stored("snapshot"))
    assert_whole(snapshot.model(), snapshot.ledger)


def test_the_model_log():
    number, settings, join = log_records.decode_settings(stored("settings"))
    model, ledger = Model(settings), Ledger()
    Lesson.decode(stored("lesson")).teach(model, ledger)
    assert_whole(model, ledger)
    assert (number, join) == (1, {"j": 6})
    assert log_records.decode_pointer(log_records.CHECKPOINT, 9, stored("pointer")).covers == 5


def test_the_join():
    pending = Pending(None)
    pending.write(join_records.decode(stored("changes"), list[Change]), 0)
    entry = pending.get("id")
    assert (entry.event.features, entry.label.text) == (b'{"t":"word1"}', "a")
    assert (entry.history[0].stamp, entry.waiting[0].original.value) == (20, b"v")
