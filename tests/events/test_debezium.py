"""A table's change events teach what its final rows would, and predict each row once."""

import base64
import json

import pytest

from streamnb.evaluation.run import Evaluation
from streamnb.events.decode import Decoder
from streamnb.files import Rows
from streamnb.formats import recent_rows
from streamnb.pipeline.router import Router
from tests.harness import Deployment
from tests.support import Stream, config_of, encoded, train

FEATURES = {"body": "text"}
EVENTS = {"envelope": "debezium", "label": "team"}
WINDOW = {"window": "1h"}
START = 1_735_689_600
QUERY = {"id": 99, "body": "refund parcel"}


def change(op, before=None, after=None, at=0, connector="postgresql"):
    source = {"ts_ms": (START + at) * 1000, "connector": connector}
    return {"before": before, "after": after, "source": source, "op": op}


def life(id, body, *edits, full=True):
    """A row's insert, and an update for each edit. Only `full` ones tell how the row was."""
    row = {"id": id, "body": body, "team": None, "status": "new"}
    changes = [change("c", after=row)]
    for edit in edits:
        changes.append(change("u", row if full else None, row := row | edit))
    return changes


def stream_of(features=FEATURES, labels=WINDOW, **sections):
    return Stream(features, events=EVENTS | sections.pop("events", {}), labels=labels, **sections)


def assert_learned(stream, *examples):
    plain = Stream(FEATURES)
    plain.feed([{"body": body, "label": label} for body, label in examples])
    assert stream.model.examples == len(examples)
    assert stream.scores(change("c", after=QUERY)) == pytest.approx(plain.scores(QUERY))


def table(full=True):
    return [
        *life(1, "refund please", {"status": "open"}, {"team": "shipping"}, full=full),
        *life(
            2, "late parcel", {"team": "login"}, {"team": "shipping"}, {"status": "x"}, full=full
        ),
        *life(3, "refund", {"team": "billing", "body": "refund: solved by billing"}, full=full),
        change("d", before={"id": 3}),
        None,
    ]


FINAL = [("refund please", "shipping"), ("late parcel", "shipping"), ("refund", "billing")]


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize("full", [True, False], ids=["with before", "without"])
def test_each_row_is_predicted_once_and_learned_under_its_last_label(full, size):
    stream = stream_of(output={"predict_labelled": True})
    assert [prediction["id"] for prediction in stream.feed(table(full), size)] == [1, 2, 3]
    assert stream.dead_letters == []
    assert_learned(stream, *FINAL)


@pytest.mark.parametrize("shuffle", [False, True])
def test_evaluate_judges_each_row_once(shuffle):
    values = list(map(encoded, table()))
    evaluation = Evaluation(stream_of().config, ["changes"], shuffle=shuffle)
    evaluation.feed(0, Rows(list(range(len(values))), values))
    [report] = evaluation.finish()
    assert (report["examples"], report["dead_letters"]["total"]) == (3, 0)


def test_train_learns_each_row_once():
    stream = stream_of()
    assert train(stream.offline.router, table()) == []
    assert_learned(stream, *FINAL)


def test_an_edit_is_predicted_again_until_the_row_has_a_label():
    stream = stream_of()
    edits = {"body": "refund"}, {"team": "billing"}, {"body": "thanks"}
    assert len(stream.feed(life(1, "hello", *edits))) == 2
    assert_learned(stream, ("refund", "billing"))


@pytest.mark.parametrize("edit", [{"team": None}, {"team": ""}, {"void": True}])
@pytest.mark.parametrize("full", [True, False], ids=["with before", "without"])
def test_clearing_the_label_takes_the_example_back(full, edit):
    stream = stream_of(events={"retract": "void"})
    changes = life(1, "refund", {"team": "billing"}, edit, {"status": "closed"}, full=full)
    assert len(stream.feed(changes + life(2, "parcel", {"team": "shipping"}))) == 2
    assert stream.dead_letters == []
    assert_learned(stream, ("parcel", "shipping"))


def test_an_update_of_an_old_row_without_a_label_is_no_dead_letter():
    stream, values = stream_of(), [encoded(life(1, "x", {"status": "open"}, full=False)[1])]
    stream.feed([*values, *(change("c", after=QUERY, at=20_000 + n) for n in range(2))])
    assert stream.dead_letters == []
    assert train(stream.offline.router, values) == []


def test_an_update_of_a_table_without_the_label_leaves_one_from_elsewhere():
    stream, row = stream_of(), {"id": 1, "body": "refund"}
    stream.feed([change("c", after=row), {"id": 1, "team": "billing"}, change("u", after=row)])
    assert_learned(stream, ("refund", "billing"))


@pytest.mark.kafka
def test_send_keys_and_stamps_a_change_by_its_row_and_its_time(kafka, tmp_path):
    changes = [change("c", after={"id": 7, "body": "x"}), change("d", before={"id": 7}, at=5)]
    (tmp_path / "changes.jsonl").write_bytes(b"\n".join(map(encoded, changes)))
    with Deployment(kafka, tmp_path, FEATURES, events=EVENTS) as deployment:
        process = deployment.launch("send", tmp_path / "changes.jsonl", "--key", "id")
        deployment.wait_for_log(process, "Sent 2 rows")
        records = deployment.outside.read(deployment.input)
    assert [each.json for each in records] == changes
    assert [(each.key, each.timestamp / 1000) for each in records] == [
        (b"7", START),
        (b"7", START + 5),
    ]


def test_a_snapshot_is_learned_or_predicted_and_its_repeat_teaches_nothing():
    rows = [{"id": 1, "body": "refund", "team": "billing"}, {"id": 2, "body": "hi", "team": None}]
    stream, snapshot = stream_of(), [change("r", after=row) for row in rows]
    assert [prediction["id"] for prediction in stream.feed(snapshot)] == [2]
    stream.feed(snapshot)
    assert_learned(stream, ("refund", "billing"))


def test_what_means_nothing_is_skipped():
    row = {"id": 1, "body": 5, "team": "billing"}
    nothing = [
        change("d", before=row),
        change("u", row, row | {"status": "closed"}),
        {"op": "t", "source": {}},
        {"op": "m", "source": {}, "message": {}},
        {"schema": None, "payload": None},
        None,
    ]
    events = Router(stream_of().config).read(list(map(encoded, nothing)))
    assert (events.skipped.all(), events.usable.any(), events.faults) == (True, False, {})


@pytest.mark.parametrize("full", [True, False], ids=["with before", "without"])
def test_a_label_after_the_window_is_never_a_second_example(full):
    stream, changes = stream_of(), life(1, "refund", {"team": "a"}, {"team": "b"}, full=full)
    changes[-1]["source"]["ts_ms"] += 7_200_000
    stream.feed([*changes, *(change("c", after=QUERY, at=20_000 + n) for n in range(2))])
    assert [(line, fault.reason) for line, fault in stream.dead_letters] == [(3, "unmatched_label")]
    assert stream.model.class_weights() == {"a": 1}


def test_without_a_window_the_first_label_is_learned_and_a_correction_is_refused():
    stream = stream_of(labels={})
    stream.feed(life(1, "refund", {"team": "billing"}, {"status": "x"}, {"team": "login"}))
    stream.feed(life(2, "parcel", {"team": "shipping"}, full=False))
    assert [line for line, _ in stream.dead_letters] == [4, 6]
    assert all(
        "team: " in f.message and "window is off" in f.message for _, f in stream.dead_letters
    )
    assert_learned(stream, ("refund", "billing"))


@pytest.mark.parametrize("more", [{"op": "c"}, {"op": "d", "source": "web"}], ids=str)
def test_a_plain_row_is_read_as_it_stands(more):
    stream = stream_of()
    stream.feed([{"id": 1, "body": "refund"} | more, {"id": 1, "team": "billing"}])
    assert_learned(stream, ("refund", "billing"))


@pytest.mark.parametrize(
    ("bad", "reason", "message"),
    [
        (change("c"), "wrong_type", "its row in `after`, got null"),
        (change("c", after={"body": 5}), "wrong_type", "body: expected text"),
        (change("u", {}, {"id": 1, "team": []}), "wrong_type", "team: expected text"),
        (change("u", {}, {"team": "a"}), "unmatched_label", "id: a late label needs"),
    ],
)
def test_bad_changes(bad, reason, message):
    stream = stream_of()
    stream.feed([bad])
    ((_, fault),) = stream.dead_letters
    assert (fault.reason, message in fault.message) == (reason, True)


def test_the_time_is_that_of_the_row_or_else_of_the_change():
    router = Router(stream_of(events={"time": "at"}).config)
    rows = [{"body": "a", "at": (START + 5) * 10**6}, {"body": "a"}]
    events = router.read([encoded(change("c", after=row, at=9)) for row in rows])
    assert events.times.tolist() == [START + 5, START + 9]


DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


def with_schema(schema, value):
    row = {"type": "struct", "fields": [schema | {"field": "x"}]}
    fields = [row | {"field": "before"}, row | {"field": "after"}]
    return json.dumps({"schema": {"fields": fields}, "payload": change("c", after={"x": value})})


@pytest.mark.parametrize(
    ("kind", "schema", "value", "expected"),
    [
        ("number", DECIMAL, "BOI=", 12.5),
        ("number", DECIMAL, "+x4=", -12.5),
        ("number", DECIMAL, 12.5, 12.5),
        ("number", {}, {"scale": 1, "value": "fQ=="}, 12.5),
        ("counts", {"items": DECIMAL}, ["ZA=="], [1]),
        ("time", {"name": "io.debezium.time.Date"}, 20089, "2025-01-01"),
        ("time", {"name": "io.debezium.time.MicroTimestamp"}, 10**6, "1970-01-01T00:00:01+00:00"),
    ],
)
def test_the_schema_tells_decimals_and_dates(kind, schema, value, expected):
    events = Router(config_of({"x": kind}, events=EVENTS)).read(
        [with_schema(schema, value).encode()]
    )
    assert (events.faults, events.values["x"]) == ({}, [expected])


def test_a_broken_decimal_is_no_number():
    stream = stream_of({"x": "number"})
    stream.feed([with_schema(DECIMAL, "123").encode()])
    assert [fault.reason for _, fault in stream.dead_letters] == ["wrong_type"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"name": "io.debezium.time.MicroTimestamp"}, 9223372036825200000),
        ({"name": "io.debezium.time.NanoTimestamp"}, -9223372036832400000),
        ({"name": "io.debezium.time.Date"}, -2147472692),
        ({"name": "io.debezium.time.ZonedTimestamp"}, "infinity"),
        ({}, 9223372036825200000),
    ],
)
def test_an_infinite_time_is_missing(schema, value):
    config = config_of({"x": "time"}, events=EVENTS | {"time": "x"})
    events = Router(config).read([with_schema(schema, value).encode()])
    assert (events.present["x"].tolist(), events.times.tolist()) == ([False], [START])


UNAVAILABLE = "__debezium_unavailable_value"


@pytest.mark.parametrize(
    ("kind", "value", "placeholder"),
    [
        ("text", "a", UNAVAILABLE),
        ("category", "YQ==", base64.b64encode(UNAVAILABLE.encode()).decode()),
        ("counts", ["a"], [UNAVAILABLE]),
        ("counts", [1], list(UNAVAILABLE.encode())),
        ("counts", [1.0], list(map(float, UNAVAILABLE.encode()))),
        ("counts", {"a": 1}, {UNAVAILABLE: UNAVAILABLE}),
    ],
)
def test_a_placeholder_is_the_rows_earlier_value_or_else_missing(kind, value, placeholder):
    router = Router(config_of({"x": kind, "rank": "number"}, events=EVENTS))
    after = {"x": placeholder, "rank": 1, "team": "billing"}
    befores = [{"x": earlier, "rank": 1} for earlier in (value, placeholder, None)]
    events = router.read([encoded(change("u", before, after)) for before in befores])
    assert (events.faults, events.values["x"]) == ({}, [value, None, None])


@pytest.mark.parametrize("before", [None, {"id": 1, "body": "refund", "team": UNAVAILABLE}])
def test_a_placeholder_neither_gives_nor_clears_the_label(before):
    stream = stream_of()
    update = change("u", before, {"id": 1, "body": "refund", "team": UNAVAILABLE})
    stream.feed([*life(1, "refund", {"team": "billing"}), update])
    assert stream.model.class_weights() == {"billing": 1}


def filled_in_and_written_back(connector, hidden):
    """A row whose text comes later, as told by a database that leaves it out of `before`."""
    rows = [{"id": 1, "body": None, "prio": "low", "version": 0}]
    for edit in {"body": "refund"}, {"guess": "a"}, {"guess": "b"}, {"team": "billing"}:
        rows.append(rows[-1] | edit | {"version": len(rows)})
    befores = [None, *(row | {"body": hidden} for row in rows)]
    return [
        change("u" if at else "c", befores[at], row, at, connector) for at, row in enumerate(rows)
    ]


HIDING = pytest.mark.parametrize(
    ("connector", "hidden"), [("sqlserver", None), (None, None), ("oracle", UNAVAILABLE)]
)


@HIDING
@pytest.mark.parametrize("size", [1, 100])
def test_a_text_that_is_filled_in_is_predicted_once_and_learned(connector, hidden, size):
    stream = stream_of(FEATURES | {"prio": "category"})
    assert len(stream.feed(filled_in_and_written_back(connector, hidden), size)) == 2
    stream.feed([{"id": 2, "body": "parcel", "prio": "low", "team": "shipping"}])
    plain = Stream(FEATURES)
    plain.feed([{"body": "refund", "label": "billing"}, {"body": "parcel", "label": "shipping"}])
    query = {"id": 3, "body": "refund"}
    assert stream.scores(query) == pytest.approx(plain.scores(query))


@HIDING
def test_a_new_worker_predicts_a_row_with_a_hidden_text_once_more(connector, hidden):
    assert len(stream_of().feed(filled_in_and_written_back(connector, hidden)[2:4])) == 1


@pytest.mark.parametrize("id", ["id", "absent"])
def test_changes_that_are_read_again_mean_the_same(id):
    decoder = Decoder(stream_of(events={"id": id}).config)
    changes = list(map(encoded, filled_in_and_written_back("sqlserver", None)[1:4]))
    for _ in range(2):
        assert decoder.decode(changes).skipped.tolist() == [False, True, True]


def test_a_write_back_loop_of_more_rows_than_are_remembered_dies_out(monkeypatch):
    monkeypatch.setattr(recent_rows, "_SETS", 16)
    recent, looping = recent_rows.RecentRows(), range(100)
    for time in range(30):
        looping = [id for id in looping if not recent.repeats(id, "refund", time)]
    assert looping == []


def test_flattened_rows_that_name_their_operation_are_predicted_once():
    stream, rows = stream_of(), []
    for each in filter(None, table(full=False)):
        added = {"__op": each["op"], "__source_ts_ms": each["source"]["ts_ms"]}
        rows.append((each["after"] or each["before"]) | added)
    assert [prediction["id"] for prediction in stream.feed(rows)] == [1, 2, 3]
    assert_learned(stream, *FINAL)


def test_a_flattened_row_with_a_placeholder_keeps_the_held_event():
    stream, update = stream_of(), {"id": 1, "body": UNAVAILABLE, "team": None}
    rows = [update | {"body": "refund"}, update, update | {"team": "billing"}]
    assert (len(stream.feed(rows)), stream.dead_letters) == (1, [])
    assert_learned(stream, ("refund", "billing"))


def test_a_payload_needs_no_schema_and_may_be_a_plain_column():
    stream = stream_of({"body": "text", "payload.kind": "category"})
    row = {"id": 2, "payload": {"kind": "mail"}}
    assert len(stream.feed([{"payload": change("c", after=QUERY)}, row])) == 2


def test_only_the_used_part_of_a_json_column_makes_an_edit():
    stream = stream_of({"meta.country": "category"})
    columns = ['{"country": "DE"}', '{"guess": "a", "country": "DE"}', '{"country": "FR"}', "{oh"]
    assert len(stream.feed(life(1, "", *({"meta": text} for text in columns))[1:])) == 2
    ((_, fault),) = stream.dead_letters
    assert "meta: expected a list or object in valid JSON" in fault.message


@pytest.mark.parametrize("full", [True, False], ids=["with before", "without"])
def test_the_default_is_for_a_cleared_label_but_not_for_a_retracted_row(full):
    stream = stream_of(events={"retract": "void"}, labels=WINDOW | {"default": "ok"})
    stream.feed(life(1, "refund", {"team": "fraud"}, {"team": None}, full=full))
    stream.feed(life(2, "blocked", {"void": True}, {"status": "closed"}, full=full))
    stream.feed(life(3, "parcel", {"void": True}, {"void": False}, full=full))
    stream.feed([change("r", after={"id": 4, "body": "old", "void": True})])
    stream.feed([change("c", after=QUERY, at=20_000 + n) for n in range(2)])
    assert stream.dead_letters == []
    assert_learned(stream, ("refund", "ok"), ("parcel", "ok"))


@pytest.mark.parametrize("labels", [WINDOW, {}], ids=["window", "no window"])
@pytest.mark.parametrize("full", [True, False], ids=["with before", "without"])
def test_each_of_several_label_fields_learns_as_if_it_were_alone(full, labels):
    changes = [
        *life(1, "refund", {"team": "billing"}, {"body": "now"}, {"rank": "high"}, full=full),
        *life(2, "late parcel", {"team": "shipping", "rank": "low"}, {"status": "x"}, full=full),
    ]
    if labels:
        changes += life(3, "refund x", {"team": "login", "rank": "low"}, {"team": None}, full=full)
    elif not full:
        changes = [change("r", after=each["after"]) for each in changes]
    both = stream_of(labels=labels, events={"label": ["team", "rank"]})
    both.feed(changes)
    together = both.predict(change("c", after=QUERY))["targets"]
    assert both.dead_letters == []
    for field in "team", "rank":
        alone = stream_of(labels=labels, events={"label": field})
        alone.feed(changes)
        expected = alone.scores(change("c", after=QUERY))
        assert (len(expected), together[field]["log_scores"]) == (2, expected)


def test_a_row_teaches_the_tenant_that_it_belongs_to():
    stream = stream_of(events={"tenant": "account"})
    row = {"id": 1, "body": "refund", "team": None, "account": "acme"}
    other, moved = row | {"account": "globex", "id": 2}, row | {"account": "initech", "id": 2}
    predictions = stream.feed(
        [
            change("c", after=row),
            change("c", after=other),
            change("u", row, row | {"team": "billing"}),
            change("u", other, moved),
            change("u", moved, moved | {"team": "login"}),
            change("d", before={"id": 1}),
            *(change("c", after=QUERY | {"account": a}) for a in ("acme", "globex", "initech")),
        ]
    )
    assert stream.dead_letters == []
    assert [(each["tenant"], each["prediction"]) for each in predictions] == [
        ("acme", None),
        ("globex", None),
        ("initech", None),
        ("acme", "billing"),
        ("globex", None),
        ("initech", "login"),
    ]
