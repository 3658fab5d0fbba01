import json
import pickle
import re
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from enum import IntEnum, StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamnb import BadEvent, Classifier, Fatal, Prediction
from streamnb.config.settings import Settings
from streamnb.demo.tickets import Tickets, unlabelled
from streamnb.pipeline.engine import BATCH_ROWS
from streamnb.state.find import find_snapshot
from streamnb.state.ledger import Ledger, LogPosition
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from tests.support import Stream, config_of, encoded, streamnb, write_config

FEATURES = {"body": "text", "amount": "number", "channel": "category", "new_device": "binary"}
TICKETS = Tickets(0).take(200)
QUESTIONS = unlabelled(Tickets(1).take(20))


def trained(**sections):
    model = Classifier(FEATURES, **sections)
    model.learn(TICKETS)
    return model


def test_gives_what_the_engine_publishes():
    stream = Stream(FEATURES, output={"explain": 3})
    published = stream.feed(TICKETS + QUESTIONS)
    expected = [Prediction.model_validate(each | {"source": None}) for each in published]
    model = trained(output={"explain": 3})
    assert model.predict(QUESTIONS) == expected
    assert model.predict(QUESTIONS[0]) == expected[0]


def test_one_by_one_equals_all_at_once():
    model = Classifier(FEATURES)
    for ticket in TICKETS:
        model.learn(ticket)
    assert model.predict(iter(QUESTIONS)) == trained().predict(QUESTIONS)
    assert model.examples == sum(model.classes.values()) == len(TICKETS)


def test_predicting_a_labelled_event_learns_nothing():
    model = trained()
    before = model.predict(QUESTIONS)
    assert model.predict({"body": "new words", "label": "new"}).label == "new"
    assert model.predict(QUESTIONS) == before


def test_empty_model_and_empty_input():
    model = Classifier(FEATURES)
    model.learn([])
    assert model.predict([]) == []
    assert model.predict({"body": "hello"}).prediction is None


@pytest.mark.parametrize(
    ("bad", "reason", "words"),
    [
        ({"amount": "ten", "label": "a"}, "wrong_type", "amount: expected a number"),
        ({"amount": np.inf, "label": "a"}, "out_of_range", "amount: "),
        ({"body": b"bytes", "label": "a"}, "wrong_type", "body: expected a JSON value, got bytes"),
        ({"body": "\ud800", "label": "a"}, "invalid_utf8", "body: "),
        ({"body": "é" * (5 << 20), "label": "a"}, "too_large", "body: "),
        ({"body": "x"}, "wrong_type", "label: it is missing"),
        ({"bdoy": "x", "label": "a"}, "no_features", "the event has none of the features"),
        ({"body": "x", "label": "c"}, "too_many_classes", 'label: "c"'),
        ("body", "wrong_type", "expected the event to be a dict"),
    ],
)
def test_a_bad_event_is_named_and_the_call_leaves_no_trace(bad, reason, words):
    model = Classifier(FEATURES, model={"max_classes": 2})
    good = [{"body": "x", "label": "A"}] * BATCH_ROWS + [{"body": "y", "label": "b"}]
    with pytest.raises(BadEvent, match=re.escape(f"events[{len(good)}]: {words}")) as raised:
        model.learn([*good, bad])
    assert raised.value.reason == reason
    model.learn([{"body": "x", "label": "a"}, {"body": "z", "label": "z"}])
    assert model.classes == {"a": 1, "z": 1}


def test_predict_refuses_a_bad_event():
    with pytest.raises(BadEvent, match=r"^amount: expected a number"):
        trained().predict({"amount": [1]})


def test_a_value_that_holds_itself():
    loop = []
    loop.append(loop)
    with pytest.raises(BadEvent, match=r"^body: the value is nested"):
        trained().predict({"body": loop})


def test_numpy_and_pandas_values_read_as_their_json():
    features = FEATURES | {"bits": "bits", "tags": "counts", "user.age": "number"}
    plain = [
        {"amount": 2.5, "channel": 7, "new_device": True, "bits": [0, 1], "label": 1, "at": 0},
        {"amount": 4, "tags": {"3": 2}, "user": {"age": 30}, "label": 0, "at": 86400},
        {"body": "a", "amount": 1.5, "tags": ["x"], "user.age": 40, "label": 1, "at": 172800},
    ]
    fancy = [
        {
            "body": np.nan,
            "amount": np.float32(2.5),
            "channel": np.int64(7),
            "new_device": np.True_,
            "bits": np.array([0, 1], np.uint8),
            "tags": np.nan,
            "label": np.float64(1),
            "at": datetime(1970, 1, 1, tzinfo=UTC),
            "unused": object(),
        },
        {
            "amount": np.int8(4),
            "bits": np.nan,
            "channel": pd.NA,
            "tags": {np.int64(3): np.int32(2)},
            "user": {"age": np.int16(30)},
            "label": np.int64(0),
            "at": np.datetime64("1970-01-02T00:00:00.000000000"),
        },
        plain[2] | {"body": np.str_("a"), "amount": Decimal("1.5"), "tags": ("x",)},
    ]
    results = []
    for events in plain, fancy:
        model = Classifier(features, events={"time": "at"}, model={"half_life": "1d"})
        model.learn(events)
        results.append((model.classes, model.predict(events)))
    assert results[0] == results[1]
    assert results[0][0] == pytest.approx({"1": 1.25, "0": 0.5})


def test_save_and_load_change_nothing(tmp_path):
    model = trained(model={"half_life": 50, "max_memory": "8MiB"})
    model.save(tmp_path / "model")
    loaded = Classifier.load(str(tmp_path / "model"))
    for each in model, loaded:
        each.learn(TICKETS[:10])
    assert loaded.predict(QUESTIONS) == model.predict(QUESTIONS)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_service_snapshot_keeps_its_place_in_the_log_until_it_learns(tmp_path):
    stream, store, copy = Stream(FEATURES), Store(tmp_path), tmp_path / "copy"
    stream.feed(TICKETS)
    with store.locked():
        store.save(stream.snapshot(Ledger(LogPosition(topic_id="log-id", offset=7))))
        model = Classifier.load(tmp_path)
    assert model.predict(QUESTIONS) == trained().predict(QUESTIONS)
    model.save(copy)
    assert Snapshot.read(copy).ledger.log.offset == 7
    model.learn(TICKETS[0])
    model.save(copy)
    assert Snapshot.read(copy).ledger == Ledger()


def test_a_feature_may_be_called_label(tmp_path):
    model = Classifier({"label": "text"}, events={"label": "genre"})
    model.learn([{"label": "blue note", "genre": "jazz"}, {"label": "sub pop", "genre": "rock"}])
    model.save(tmp_path / "model")
    assert Classifier.load(tmp_path / "model").predict({"label": "pop"}).prediction == "rock"


def test_from_a_config_file(tmp_path):
    path = write_config(tmp_path, FEATURES, events={"label": "team"}, labels={"window": "1h"})
    model = Classifier.from_config(path)
    model.learn({"id": 1, "body": "x", "team": "a"})
    with pytest.raises(BadEvent, match="earlier event"):
        model.learn({"id": 1, "team": "b"})
    assert model.classes == {"a": 1}


def test_paths_that_will_not_do(tmp_path):
    with pytest.raises(Fatal, match="no snapshot"):
        Classifier.load(tmp_path)
    with pytest.raises(Fatal, match="Cannot read"):
        Classifier.load(tmp_path / "absent")
    with pytest.raises(IsADirectoryError, match="Name the snapshot file"):
        trained().save(tmp_path)


def test_the_package_and_the_command_line_import_nothing_heavy():
    code = "import sys, streamnb.cli; print({'numpy', 'numba', 'kafka'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert Classifier.load("tickets.snapshot").examples == 2


def test_evaluate_takes_what_was_saved(tmp_path):
    model, held_out = trained(), Tickets(2).take(50)
    model.save(tmp_path / "model")
    (tmp_path / "test.jsonl").write_bytes(b"\n".join(map(encoded, held_out)))
    write_config(tmp_path, FEATURES)
    done = streamnb("evaluate", "test.jsonl", "--snapshot", "model", "--json", cwd=tmp_path)
    right = sum(made.prediction == made.label for made in model.predict(held_out))
    assert json.loads(done.stdout)["accuracy"] == right / 50


def test_a_snapshot_remembers_the_names_of_the_fields(tmp_path):
    model = Classifier({"body": "text"}, events={"id": "key", "label": "team", "weight": "w"})
    model.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    loaded.learn({"body": "x", "team": "a", "w": 3})
    assert (loaded.classes, loaded.predict({"body": "x", "key": 7}).id) == ({"a": 3}, 7)
    renamed = Classifier.load(tmp_path / "model", events={"label": "desk"})
    renamed.learn({"body": "x", "desk": "b", "w": 2})
    assert renamed.classes == {"b": 2}


def test_workers_need_not_agree_on_the_names_of_the_fields():
    ours, theirs = (Settings.of(config_of(FEATURES, events={"id": name})) for name in "ab")
    assert ours.learning() == theirs.learning()


def test_a_snapshot_of_format_1_has_the_default_names():
    path = Path(__file__).parent / "state/format-1/snapshot"
    assert Snapshot.read(path).settings.events is None
    assert Classifier.load(path).examples == Snapshot.read(path).model().examples > 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_a_frame_reads_as_its_rows(frame):
    features = FEATURES | {"user.age": "number", "tags": "counts", "at": "time"}
    rows = [
        ticket | {"user": {"age": n}, "tags": ["a"] * (n % 3), "at": datetime(2024, 1, 1, n % 24)}
        for n, ticket in enumerate(TICKETS)
    ]
    rows[3] |= dict.fromkeys(["amount", "channel", "new_device", "user", "tags", "at"])
    rows[4]["body"] = None
    from_rows, from_frame = Classifier(features), Classifier(features)
    from_rows.learn(rows)
    from_frame.learn(frame(rows))
    assert from_frame.predict(frame(rows)) == from_rows.predict(rows)


def test_a_frame_that_lacks_a_feature_is_refused():
    with pytest.raises(BadEvent, match="no column 'amount'"):
        trained().predict(pd.DataFrame({"body": ["x"], "amuont": [1]}))


def test_a_shuffle_is_that_of_train(tmp_path):
    (tmp_path / "tickets.jsonl").write_bytes(b"\n".join(map(encoded, TICKETS)))
    write_config(tmp_path, FEATURES, events={"id": "key"})
    assert streamnb("train", "tickets.jsonl", cwd=tmp_path).returncode == 0
    model = Classifier(FEATURES)
    model.learn(TICKETS, shuffle=True)
    assert model.predict(QUESTIONS) != trained().predict(QUESTIONS)
    loaded = Classifier.load(tmp_path / "state/test", events={"id": "id"})
    assert model.predict(QUESTIONS) == loaded.predict(QUESTIONS)
    assert find_snapshot(tmp_path / "state/test")[1].settings.events.id == "key"


@pytest.mark.parametrize("every", [1, 7, 280])
def test_single_examples_between_predictions_give_what_the_engine_publishes(every):
    output = {"explain": 2, "target_precision": 0.8}
    model, events, made = Classifier(FEATURES, output=output | {"predict_labelled": True}), [], []
    for number, ticket in enumerate(Tickets(0).take(300), 1):
        events.append(dict(ticket))
        model.learn(ticket)
        ticket.clear()  # the caller may reuse its dict
        if number % every == 0:
            with pytest.raises(BadEvent, match=r"^events\[1\]: amount"):
                model.predict([QUESTIONS[0], {"amount": "ten"}])
            events.append(QUESTIONS[number % 20])
            made.append(model.predict(events[-1]))
    published = Stream(FEATURES, output=output).feed(events)
    assert made == [Prediction.model_validate(each | {"source": None}) for each in published]
    assert model.examples == 300


def test_a_single_bad_example_is_refused_by_its_own_call():
    model = Classifier(FEATURES, model={"max_classes": 1})
    for _ in range(2):
        model.learn({"body": "x", "label": "a"})
    for bad in {"amount": "ten", "label": "a"}, {"body": "x", "label": "b"}, {"body": "x"}:
        with pytest.raises(BadEvent):
            model.learn(bad)
    assert model.classes == {"a": 2}


def test_a_pickle_goes_on_as_the_original_does():
    model = trained(output={"top_k": 2})
    model.learn(TICKETS[0])
    assert pickle.loads(pickle.dumps(model)).predict(QUESTIONS) == model.predict(QUESTIONS)


def test_enums_read_as_their_values():
    channel, label = StrEnum("Channel", ["web"]).web, IntEnum("Label", ["one"]).one
    model = Classifier(FEATURES, output={"explain": 1})
    model.learn([{"channel": channel, "label": label}, {"channel": "app", "label": 2}])
    made = model.predict({"id": label, "channel": channel})
    assert made == model.predict({"id": 1, "channel": "web"})
    assert made.prediction == "1"


def test_a_tenant_may_be_named_by_a_numpy_value():
    model = Classifier({"body": "text"}, events={"tenant": "account"})
    model.learn([{"account": account, "body": "hello", "label": "x"} for account in (1, 2)])
    model.forget(np.int64(2))
    assert (model.tenants, model.classes_of(np.int64(1))) == (["1"], {"x": 1})
