"""What a prediction keeps of its event, and what becomes of one that Kafka has no room for."""

import base64
import json
from contextlib import closing

import pytest
from jsonschema import validate
from pydantic import ValidationError

from streamnb import Classifier
from streamnb.files import read_file
from streamnb.kafka.client import Partition, Records
from streamnb.operations.lines import lines_of
from streamnb.output.schema import Prediction, event_model, json_schema
from tests.events.test_debezium import EVENTS, WINDOW, table
from tests.harness import CLIENTS, Deployment
from tests.support import Stream, config_of

FEATURES = {"body": "text"}
INCLUDE = {"include": ["amount", "user.id", "body"]}


def test_included_fields_are_copied_as_they_were_written():
    event = {"body": "a\nb", "amount": [1.5, {"x": None}], "user": {"id": "007", "name": "Ada"}}
    stream = Stream(FEATURES, output=INCLUDE)
    full, bare = stream.feed([{"body": "x", "label": "a"}, event, b"{", {"body": "c"}])
    assert full["event"] == {"amount": [1.5, {"x": None}], "user.id": "007", "body": "a\nb"}
    assert bare["event"] == {"amount": None, "user.id": None, "body": "c"}
    assert Classifier(FEATURES, output=INCLUDE).predict(event).event == full["event"]
    validate(full, json_schema(Prediction))
    schema = json_schema(event_model(stream.config))
    validate(event, schema)
    assert schema["properties"]["user.id"] == {"description": "Copied to the prediction."}
    assert "event" not in Stream(FEATURES).predict(event)


def test_a_tables_included_columns_are_matched_and_stay_text(tmp_path):
    (tmp_path / "a.csv").write_text("Body,Amount,User.ID,other\nhello,5,007,x\n")
    stream = Stream(FEATURES, output=INCLUDE)
    (rows,) = read_file(tmp_path / "a.csv", stream.config)
    assert stream.predict(*rows.events)["event"] == {
        "amount": "5",
        "user.id": "007",
        "body": "hello",
    }


@pytest.fixture
def started(group_of):
    def started(**sections):
        group = group_of(FEATURES, **sections)
        group.start()
        return group

    return started


def total_of(group):
    return group._workers["a"][0]._status.total


@pytest.mark.parametrize("labels", [{}, {"window": "1h", "default": "c"}], ids=["", "window"])
def test_an_event_whose_prediction_is_too_large_is_a_dead_letter_and_no_more(started, labels):
    output = {"include": ["note"], "predict_labelled": True}
    group = started(output=output, labels=labels)
    room = group.connect().topics.room(group.config.kafka.output_topic)
    notes = {1: "x" * room, 2: "x" * (room * 3 // 4), 4: "x" * room}
    events = [
        {"id": n, "body": f"word{n}", "label": label, "note": notes.get(n)}
        for n, label in enumerate(["a", "new", "b", "a", None, "b"])
    ]
    group.send(events)
    group.settle()
    group.now += 8000
    group.send([{"body": "later"}])
    group.settle(seconds=60)
    assert [each["id"] for each in group.predictions()] == [0, 2, 3, 5, None]
    letters = [(reason, value[:8]) for reason, value in group.dead_letters()]
    assert letters == [("too_large", b'{"id": 1'), ("too_large", b'{"id": 4')]
    assert group.model().class_weights() == group.replayed().class_weights() == {"a": 2, "b": 2}
    total = total_of(group)
    assert (+total.events, total.predictions) == (
        {"labelled": 4, "unlabelled": 1, "dead_letter": 2},
        5,
    )


@pytest.mark.kafka
@pytest.mark.parametrize("client", CLIENTS)
def test_the_largest_prediction_that_is_let_through_fits_a_real_topic(kafka, tmp_path, client):
    limit = 20_000
    with Deployment(kafka, tmp_path, FEATURES, client, output={"include": ["note"]}) as deployment:
        with deployment.outside.admin() as admin:
            configs = {"max.message.bytes": str(limit)}
            new = {"num_partitions": 1, "replication_factor": 1, "configs": configs}
            admin.create_topics({deployment.config.kafka.output_topic: new})
        sizes = range(limit - 1500, limit + 200, 100)
        deployment.send([{"id": size, "body": "x", "note": "x" * size} for size in sizes])
        deployment.start()
        deployment.drain()
        published, refused = deployment.predictions(), deployment.dead_letters()
    assert published and refused
    assert [each["id"] for each in published] + [each.json["id"] for each in refused] == [*sizes]


def test_a_worker_reads_change_events_and_counts_those_that_it_skips(started):
    group = started(events=EVENTS, labels=WINDOW)
    group.send(table())
    group.settle(seconds=60)
    assert ([each["id"] for each in group.predictions()], group.dead_letters()) == ([1, 2, 3], [])
    assert group.replayed().class_weights() == {"shipping": 2, "billing": 1}
    assert +total_of(group).events == {"unlabelled": 3, "labelled": 4, "skipped": 4}


def test_a_record_whose_header_names_a_schema_says_what_it_needs(started):
    group = started()
    headers = [[("__value_schema_id", b"\1" + bytes(16))]]
    with closing(group.broker.connect(group.config)) as client:
        transactor = client.transactor("producer", 1 << 20)
        transactor.begin()
        transactor.send(group.input, [b"\6ant"], None, headers)
        transactor.commit({}, None)
    group.settle()
    (letter,) = group.broker.records(group.config.kafka.dead_letter_topic)
    assert b"not read without [registry]" in dict(letter.headers)["streamnb.error.message"]


@pytest.mark.parametrize("value", [b"\0\0\0\0\7\6ant", b"caf\xe9 \\xe9"])
def test_watch_gives_a_binary_dead_letter_whole(value):
    records = Records(Partition("t", 0), [0, 1], [0, 0], [None] * 2, [value, b"{"], [None] * 2)
    binary, text = map(json.loads, lines_of(records, True, True))
    assert (base64.b64decode(binary["value_base64"]), "value_base64" in text) == (value, False)
    line = next(lines_of(records, True, False))
    assert line.isprintable() and f"({len(value)} bytes)" in line


@pytest.mark.parametrize(
    ("registry", "message"),
    [
        ({"url": "https://me:s3cret@registry.invalid"}, "as username and password"),
        ({"url": "registry.invalid:8081"}, "expected a URL"),
        ({"url": "https://registry.invalid", "password": "s3cret"}, "password needs username"),
        ({"url": "https://registry.invalid", "password": ["s3cret"]}, "expected text in quotes"),
        ({"url": "http://registry.invalid", "ca": "ca.pem"}, "starts with https"),
    ],
)
def test_mistakes_under_registry(registry, message):
    with pytest.raises(ValidationError, match=message) as raised:
        config_of(FEATURES, registry=registry)
    assert "s3cret" not in str(raised.value)
