"""Tenants and label fields through the commands, the HTTP API's predictor and the Python API."""

import json
import pickle
import tomllib

import pytest

from streamnb import BadEvent, Classifier
from streamnb.http.predictor import Predictor
from streamnb.output.schema import json_schema, prediction_model
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from tests.cli.conftest import command  # noqa: F401
from tests.cli.test_schema import validator
from tests.support import Stream, write_config
from tests.tenants.streams import FEATURES, TARGETS, sections, tickets

EVENTS = {"tenant": "account", "label": TARGETS}


@pytest.fixture
def run(command, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)

    def run(*arguments, events=()):
        if events:
            (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, events)))
            arguments = *arguments, "in.jsonl"
        code, out, err = command(*arguments)
        assert code == 0, err
        return out

    return run


def test_init_keeps_the_tenant_and_every_label_out_of_the_features(run):
    options = "--tenant", "account", "--label", "team", "--label", "priority"
    config = tomllib.loads(run("init", *options, events=list(tickets(0, 400))))
    assert EVENTS.items() <= config["events"].items()
    assert {"body", "amount"} <= config["features"].keys()
    assert config["features"].keys().isdisjoint(["account", *TARGETS])


@pytest.mark.parametrize("name", ["id", "ticket_id"])
def test_init_knows_ids_that_each_tenant_numbers_for_itself(run, name):
    events = [
        {"account": f"t{n % 20}", name: n // 20, "body": event["body"], "team": n % 3}
        for n, event in enumerate(tickets(0, 600))
    ]
    config = tomllib.loads(run("init", "--tenant", "account", "--label", "team", events=events))
    assert (config["events"]["id"], list(config["features"])) == (name, ["body"])


def test_train_teaches_each_tenant_its_own_rows(run, tmp_path):
    write_config(tmp_path, FEATURES, events=EVENTS)
    events = list(tickets(0, 200))
    run("train", events=events)
    seven = json.loads(run("inspect", "--json", "--tenant", "7"))["targets"]
    for target in TARGETS:
        assert seven[target]["examples"] == sum(e["account"] == 7 and target in e for e in events)
    assert list(json.loads(run("inspect", "--json"))["tenants"]) == ["acme", "Acme", "globex", "7"]


def test_forget_leaves_nothing_of_a_tenant_in_a_state_folder(run, tmp_path):
    write_config(tmp_path, {"body": "text"}, events={"tenant": "account"}, labels={"window": "1h"})
    for id in 1, 2:
        event = {"id": id, "label": "x"}
        run("run", events=[event | {"account": t, "body": f"{t}secret"} for t in ("acme", "b")])
    pending = tmp_path / "state/test/pending.sqlite"
    assert b"acmesecret" in pending.read_bytes()
    assert "with 2 examples" in run("forget", "--tenant", "acme")
    assert not any(b"acme" in path.read_bytes() for path in pending.parent.glob("pending*"))
    stored = list(map(Snapshot.read, Store(pending.parent).paths()))
    assert [[key.tenant for key in each.parts] for each in stored] == [["b"]] * 3
    run("run", events=[{"account": t, "id": 1, "label": "y"} for t in ("acme", "b")])
    assert json.loads(run("inspect", "--json", "--tenant", "b"))["classes"] == {"x": 1, "y": 1}
    assert list(json.loads(run("inspect", "--json"))["tenants"]) == ["b"]


def test_a_state_folder_keeps_its_model_when_a_label_field_is_added(run, tmp_path):
    write_config(tmp_path, {"body": "text"}, events={"label": "team"}, labels={"window": "1h"})
    run("run", events=[{"id": 1, "body": "a", "team": "x"}])
    labels = {"label": ["priority", "team"]}
    write_config(tmp_path, {"body": "text"}, events=labels, labels={"window": "1h"})
    run("run", events=[{"id": 1, "priority": "low"}])
    run("run", events=[{"id": 1, "team": "y"}])
    targets = json.loads(run("inspect", "--json"))["targets"]
    assert [each["classes"] for each in targets.values()] == [{"low": 1}, {"y": 1}]


def test_all_three_interfaces_give_one_answer(tmp_path):
    examples = [event for event in tickets(0, 200) if set(TARGETS) & set(event)]
    questions = [{"account": each, "body": "w1 now"} for each in ("acme", 7, "new")]
    stream = Stream(FEATURES, events=EVENTS)
    stream.feed(examples)
    expected = [{k: v for k, v in p.items() if k != "source"} for p in stream.feed(questions)]
    assert expected[0]["targets"]["priority"]["prediction"] == "high"
    validator(json_schema(prediction_model(stream.config))).validate(expected[0])

    predictor = Predictor(stream.config)
    predictor.use(stream.config, stream.snapshot().models())
    assert json.loads(predictor.answer(json.dumps(questions).encode())[0]) == expected

    model = Classifier(FEATURES, events=EVENTS)
    for example in examples:
        model.learn(example)
    model.save(tmp_path / "saved")
    for each in model, pickle.loads(pickle.dumps(model)), Classifier.load(tmp_path / "saved"):
        assert [p.model_dump(exclude_unset=True) for p in each.predict(questions)] == expected


def test_python_learns_nothing_of_a_call_with_a_tenant_too_many():
    model = Classifier({"body": "text"}, events={"tenant": "account"}, model={"max_tenants": 1})
    with pytest.raises(BadEvent, match=r"events\[1\]: account: \"b\" is a new tenant"):
        model.learn([{"account": name, "body": "a", "label": "x"} for name in "ab"])
    assert model.tenants == []


def test_a_label_with_only_other_fields_is_no_dead_letter():
    stream = Stream(FEATURES, **sections(late=True))
    stream.feed([{"account": 7, "id": 1, "body": "a"}, {"account": "7", "id": 1, "team": "x"}])
    stream.end_windows()
    assert (stream.offline.dead_letters(), stream.models.examples) == ([], 1)
