import json

import pytest

from streamnb.state.ledger import Ledger, LogPosition
from streamnb.state.progress import Position, Progress
from streamnb.state.store import Store
from tests.support import Stream, strict_json, write_config

FEATURES = {"body": "text", "amount": "number"}
EVENTS = [
    {"body": "red card", "amount": 1, "label": "a", "w": 0.5},
    {"body": "blue card", "amount": 2, "label": "b", "w": 2},
    {"body": "blue sky", "amount": 2, "label": "b"},
]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, FEATURES)
    return Store(tmp_path / "state/test")


def save(store, taught, ledger=None, **sections):
    stream = Stream(FEATURES, **sections)
    stream.feed(taught)
    with store.locked():
        return store.save(stream.snapshot(ledger))


def test_json_of_the_newest_while_the_folder_is_locked(command, store):
    older = save(store, EVENTS[:1])
    ledger = Ledger(
        LogPosition("cluster", "log", 9), progress=Progress({"in[0]": Position("id", 3)})
    )
    newer = save(store, EVENTS, ledger, events={"weight": "w"})
    with store.locked():
        code, out, _ = command("inspect", "--json")
    summary = strict_json(out)
    assert (code, summary["examples"]) == (0, 3)
    assert list(summary["classes"].items()) == [("b", 3), ("a", 0.5)]
    assert summary["features"]["body"]["values"] == 4
    assert summary["quality"]["overall"]["accuracy"] == pytest.approx(1 / 3)
    assert summary["quality"]["overall"]["majority_baseline"] == pytest.approx(2 / 3)
    assert (summary["log"]["offset"], summary["log"]["read"]) == (9, {"in[0]": 3})
    assert [kept["path"].split("/")[-1] for kept in summary["snapshots"]] == [
        newer.name,
        older.name,
    ]
    assert summary["snapshots"][0]["created"] == summary["created"]


def test_weights_are_as_forgetting_has_left_them(command, store):
    save(store, EVENTS, model={"half_life": 1})
    classes = json.loads(command("inspect", "--json")[1])["classes"]
    assert classes == pytest.approx({"b": 1.5, "a": 0.25})


def test_a_named_file_or_folder_needs_no_config(command, store, tmp_path):
    older = save(store, EVENTS[:1])
    save(store, EVENTS)
    (tmp_path / "streamnb.toml").unlink()
    assert json.loads(command("inspect", older, "--json")[1])["examples"] == 1
    assert json.loads(command("inspect", store.folder, "--json")[1])["examples"] == 3


def test_for_people(command, store):
    label = "[bold]x\x1b[2J"
    path = save(store, EVENTS * 400 + [{"body": "x", "label": label}])
    code, out, _ = command("inspect", store.folder)
    assert code == 0
    for words in "1,201", "majority class 66.6%", "The last 1,000", "[bold]x\\x1b[2J", str(path):
        assert words in out
    assert "\x1b" not in out


def test_an_empty_model(command, store):
    save(store, [])
    assert command("inspect")[0] == 0
    assert strict_json(command("inspect", "--json")[1])["classes"] == {}


def test_no_snapshot(command, store):
    code, out, err = command("inspect")
    assert (code, out) == (1, "")
    assert "There is no snapshot in state/test yet" in err
    assert not store.folder.exists()


def test_damaged_snapshots(command, store):
    older, newer = save(store, EVENTS[:1]), save(store, EVENTS)
    newer.write_bytes(newer.read_bytes()[:-9])
    _, out, err = command("inspect", "--json")
    assert json.loads(out)["examples"] == 1 and newer.name in err
    assert "is damaged" in command("inspect", newer)[2]
    older.write_bytes(b"")
    assert "Every snapshot" in command("inspect")[2]
