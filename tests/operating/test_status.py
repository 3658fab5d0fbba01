"""`status` and `inspect --group`, from a folder that holds only the config."""

import pytest

from streamnb.operations import group as reading
from streamnb.operations.replaying import replay
from streamnb.state.snapshot import Snapshot
from tests.support import strict_json, write_config

FEATURES = {"body": "text"}
TAUGHT = [{"body": "refund", "label": "billing"}, {"body": "stolen", "label": "fraud"}] * 5


@pytest.fixture
def group(group_of, tmp_path, monkeypatch):
    group = group_of(FEATURES, 2)
    monkeypatch.setattr(reading, "connect", group.broker.connect)
    (laptop := tmp_path / "laptop").mkdir()
    monkeypatch.chdir(laptop)
    write_config(laptop, FEATURES, output={"target_precision": 0.99})
    return group


def serve(group, events):
    group.start()
    group.send(events)
    group.settle()


def status(command):
    code, out, err = command("status", "--json")
    assert code == 0, err
    return strict_json(out)


def test_status_shows_workers_lag_model_and_dead_letters_and_writes_nothing(group, command):
    serve(group, [*TAUGHT, b"{", b"{", {"body": {}}])
    replay(group.broker.connect(group.config), group.config, ["wrong_type"])
    group.send(TAUGHT[:3], partition=1)
    before, found = group._ends(), status(command)
    assert (found["workers"], found["problem"]) == (1, None)
    assert [each["lag"] for each in found["partitions"]] == [2, 3]  # a commit takes an offset
    assert found["dead_letters"]["waiting"] == {"invalid_json": 2}
    assert (found["dead_letters"]["replayed"], found["dead_letters"]["complete"]) == (1, True)
    assert found["model"]["quality"] == group.model().quality_report()
    assert found["model"]["matches_config"]
    text = " ".join(command("status")[1].split())
    for said in "5 in test-events", "10 examples, 2 classes", "none yet", "Accuracy 80.0%":
        assert said in text
    assert group._ends() == before


def test_status_says_what_it_cannot_count_or_match(group, command, monkeypatch, tmp_path):
    serve(group, [*TAUGHT, *[b"{"] * 9])
    monkeypatch.setattr(reading, "NEWEST_OFFSETS", 4)
    write_config(tmp_path / "laptop", {"subject": "text"})
    text = command("status")[1]
    assert "3 invalid_json (only the newest were counted)" in text
    assert "body (its [features] or [model] differ" in text


def test_status_shows_the_rest_when_the_model_cannot_be_read(group, command):
    assert "There is no model" in status(command)["problem"]
    serve(group, TAUGHT)
    group.broker.produce("test-model", [b"stray"])
    found = status(command)
    assert (found["workers"], found["model"]) == (1, None)
    assert "cannot be rebuilt" in command("status")[1]


def test_inspect_saves_the_groups_model_for_its_owner_and_overwrites_nothing(
    group, command, tmp_path
):
    serve(group, TAUGHT)
    assert strict_json(command("inspect", "--group", "--json")[1])["examples"] == 10
    assert command("inspect", "--group", "--save", "kept")[0] == 0
    kept = tmp_path / "laptop/kept"
    assert Snapshot.read(kept).model().class_weights() == {"billing": 5, "fraud": 5}
    assert kept.stat().st_mode & 0o777 == 0o600
    assert "exists already" in command("inspect", "--group", "--save", "kept")[2]
    assert "Cannot write no/kept" in command("inspect", "--group", "--save", "no/kept")[2]
    assert sorted(path.name for path in kept.parent.iterdir()) == ["kept", "streamnb.toml"]
