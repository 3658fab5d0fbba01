"""`status` and `inspect --group`, from a folder that holds only the config."""

import random

import pytest

from streamnb.model.quality import KEPT
from streamnb.operations import group as reading
from streamnb.operations.replaying import replay
from streamnb.state.snapshot import Snapshot
from tests.group.harness import NOW, Group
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


def words(command, *arguments):
    code, out, err = command("status", *arguments)
    assert code == 0, err
    return " ".join(out.split())


def test_a_class_that_never_occurs_is_named_with_a_near_match(group, command, tmp_path):
    serve(group, TAUGHT)
    write_config(tmp_path / "laptop", FEATURES, output={"thresholds": {"frauds": 0.2, "FRAUD": 1}})
    (warning,) = status(command)["model"]["warnings"]
    assert '"frauds" in output.thresholds' in warning and 'Did you mean "fraud"?' in warning
    assert warning in command("status")[2]


def test_a_rare_class_leads_with_its_recent_and_its_overall_figures(group, command):
    usual = [{"body": "refund", "label": "ok"}] * 99
    bodies = ["stolen"] * 15 + ["refund"] * 5
    serve(group, [each for body in bodies for each in (*usual, {"body": body, "label": "fraud"})])
    text = words(command)
    precision = "Precision 100.0% for fraud, of 5 answers that named it"
    assert f"The last 1,000 examples {precision} Recall 50.0% for fraud, of its 10" in text
    assert "All 2,000 examples Precision 100.0% for fraud" in text


@pytest.mark.parametrize("labels", ["ab", ["<b>", "<script>", "c"]])
def test_the_report_shows_the_group_and_its_figures(group, command, tmp_path, labels):
    serve(group, [])
    words(command, "--report", "empty.html")
    assert "no label has come" in (tmp_path / "laptop/empty.html").read_text()
    group.send([{"body": f"word{n}", "label": label} for n, label in enumerate(labels)] * 20)
    group.settle()
    words(command, "--report", "live.html")
    page = (tmp_path / "laptop/live.html").read_text()
    for said in "<dt>Workers</dt><dd>1</dd>", "<b>95.0%</b>", "Confusion matrix", "word1":
        assert said in page
    assert ("Thresholds for" in page) == (len(labels) == 2)
    assert "<script>" not in page


@pytest.fixture
def challenger(group, tmp_path, monkeypatch):
    """It reads another field of the same input."""
    sections = {"name": "next", "kafka": {"input_topics": [group.input], "partitions": 2}}
    folder = tmp_path / "laptop/next"
    folder.mkdir()
    write_config(folder, {"hint": "category"}, **sections)
    other = Group(folder, monkeypatch, {"hint": "category"}, broker=group.broker, **sections)
    yield other
    other.close()


BOTH = "-c", "streamnb.toml", "-c", "next/streamnb.toml"


def send_both(group, labels, start, misleading=0):
    """`body` is wrong in every event with a number that this divides. `hint` never is."""
    events = [{"body": label, "hint": label, "label": label} for label in labels]
    for event in events[::misleading] if misleading else ():
        event["body"] = "ba"["ab".index(event["label"])]
    group.send(events, [NOW - 9000 + start + n // 3 for n in range(len(events))])


def test_two_services_are_compared_on_the_labels_that_both_have_had(group, challenger, command):
    labels = random.Random(0).choices("ab", k=KEPT + 1000)
    group.start()
    challenger.start()
    send_both(group, labels[:KEPT], 0, misleading=10)
    challenger.settle()
    send_both(group, labels[KEPT:], 5000)  # which the challenger has yet to read
    group.settle()
    found = strict_json(command("status", *BOTH, "--json")[1])
    live, other = found["configs"]
    shared = range(1002, KEPT)  # the live one's oldest is 1,000, and shares its time with 999
    assert live["examples"] == other["examples"] == len(shared)
    assert live["accuracy"] == sum(n % 10 > 0 for n in shared) / len(shared)
    assert other["accuracy"] == 1 and [each["name"] for each in found["groups"]] == ["test", "next"]
    assert "next/streamnb.toml is 9.98 points more accurate" in words(command, *BOTH)


def test_a_comparison_says_why_it_cannot_be_made(group, challenger, command):
    serve(group, TAUGHT)
    assert "nothing to compare" in command("status", *BOTH)[2]
    challenger.start()
    assert "no labels in common" in command("status", *BOTH)[2]
    assert "Both configs name" in command("status", *BOTH[:2], *BOTH[:2])[2]


def test_tenants_together_the_worst_first_and_one_alone_for_each_label_field(
    group_of, command, tmp_path, monkeypatch
):
    sections = {"events": {"tenant": "shop", "label": ["team", "urgent"]}}
    group = group_of(FEATURES, **sections)
    monkeypatch.setattr(reading, "connect", group.broker.connect)
    monkeypatch.chdir(write_config(tmp_path, FEATURES, **sections).parent)
    easy = [{"shop": "easy", "body": "ab"[n % 2], "team": "ab"[n % 2]} for n in range(40)]
    hard = [{"shop": "hard", "body": "x", "team": "ab"[n % 2], "urgent": 1} for n in range(60)]
    serve(group, easy + hard)
    team, urgent = status(command)["model"]["targets"].values()
    assert [row["tenant"] for row in team["tenants"]["worst"]] == ["hard", "easy"]
    assert (team["quality"]["overall"]["examples"], urgent["examples"]) == (100, 60)
    alone = strict_json(command("status", "--tenant", "easy", "--json")[1])["model"]["targets"]
    assert alone["team"]["quality"]["overall"]["accuracy"] == 38 / 40
    assert team["tenants"]["worst"][1]["accuracy"] == 38 / 40
    assert "The least accurate of 2 tenants" in words(command, "--report", "all.html")
    assert "<h2>urgent</h2>" in (tmp_path / "all.html").read_text()
    assert 'no model for the tenant "Easy"' in command("status", "--tenant", "Easy")[2]


def test_a_worker_names_a_field_that_never_comes_once(group, caplog):
    caplog.set_level("WARNING", "streamnb")
    serve(group, [{"body": "refund", "Label": "billing"}] * 19)
    group.settle(seconds=20)
    assert caplog.messages == []
    group.send([{"body": "refund", "Label": "billing"}])
    group.settle(seconds=40)
    assert caplog.messages == [
        'The field "label" (events.label) was in 0 of 20 events. Did you mean "Label"?'
    ]
