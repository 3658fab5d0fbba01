"""Avro and Protobuf through a real Apicurio Registry."""

import json
import math
import subprocess
from contextlib import closing
from datetime import date
from functools import partial
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import Schema, header_schema_id_serializer
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import SerializationContext

from streamnb.errors import Fatal, Transient
from streamnb.formats.registry import open_registry
from streamnb.operations.checks import Checks
from tests.harness import CLIENTS, Deployment
from tests.registry.apicurio import API, Gate
from tests.registry.mock import transcoded
from tests.registry.producers import FEATURES, TICKETS, Producers, record
from tests.security.certificates import KEY_PASSWORD, make_certificates
from tests.support import Stream, config_of

OUTPUT = {"explain": 20, "include": ["amount", "placed"]}


@pytest.fixture(scope="module")
def producers(port):
    made = Producers(f"http://127.0.0.1:{port}{API}")
    yield made
    made.client.close()


@pytest.fixture
def gate(port):
    with Gate(port) as gate:
        yield gate


@pytest.fixture
def to_json(gate):
    with closing(open_registry(config_of(FEATURES, registry={"url": gate.url}))) as registry:
        yield partial(transcoded, registry)


def predictions_of(events):
    stream = Stream(FEATURES, output=OUTPUT)
    predictions = stream.feed(events)
    assert (len(predictions), stream.dead_letters) == (3, [])
    return predictions


@pytest.mark.parametrize("kind", ["avro_tickets", "protobuf_tickets", "protobuf_tickets_by_text"])
def test_the_same_events_give_the_same_predictions_as_in_json(producers, to_json, kind):
    assert predictions_of(to_json(getattr(producers, kind)())) == predictions_of(TICKETS)


@pytest.mark.parametrize(("kind", "path"), [("avro", None), ("protobuf", [1, 0])])
def test_a_guid_may_be_in_a_header_or_in_the_prefix(producers, to_json, kind, path):
    values = getattr(producers, f"{kind}_tickets")()
    guid = str(UUID(int=int.from_bytes(values[0][1:5])))
    context = SerializationContext("t", "value", [])
    header_schema_id_serializer(b"", context, SchemaId(kind.upper(), None, guid, path))
    bare = [value[8 if path else 5 :] for value in values]
    assert to_json(bare, [context.headers] * len(bare)) == to_json(values)
    assert to_json([context.headers[0][1] + value for value in bare]) == to_json(values)


def test_each_record_is_read_by_the_schema_that_it_was_written_with(producers, to_json):
    old = producers.avro(record("T", n="int", gone="string"), [{"n": 1, "gone": "x"}], subject="e")
    new = producers.avro(record("T", new="string", n="double"), [{"new": "y", "n": 2}], subject="e")
    read = list(map(json.loads, to_json(old + new + old)))
    assert read == [{"n": 1, "gone": "x"}, {"new": "y", "n": 2}, {"n": 1, "gone": "x"}]


def test_the_other_types_of_avro(producers, to_json):
    schema = record(
        "Extras",
        day={"type": "int", "logicalType": "date"},
        connect_day={"type": "int", "connect.name": "io.debezium.time.Date"},
        uuid={"type": "string", "logicalType": "uuid"},
        blob="bytes",
        endless="double",
    )
    given = {"day": date(1969, 7, 20), "connect_day": 1, "uuid": str(UUID(int=1))}
    given |= {"blob": b"\xff", "endless": math.inf}
    expected = {"day": "1969-07-20", "connect_day": "1970-01-02", "blob": "/w=="}
    assert json.loads(*to_json(producers.avro(schema, [given], subject="x"))) == given | expected


def test_a_topic_may_hold_a_union_of_other_schemas(producers, to_json):
    schema = Schema(json.dumps(["null", "shop.User"]), "AVRO", producers.user)
    id = producers.client.register_schema("union", schema)
    assert to_json([b"\0" + id.to_bytes(4) + b"\2\4FR"]) == [b'{"country":"FR"}']


def test_the_other_types_of_protobuf(producers, to_json):
    given = {"wrapped": {"value": 0}, "free": {"a": [1.5]}, "users": [{}], "blob": b"\xff"}
    read = json.loads(*to_json(producers.protobuf([producers.message("Extras")(**given)])))
    expected = {"plain": 0, "wrapped": 0, "users": [{"country": ""}], "blob": "/w=="}
    assert read == given | expected | {"unset": None}


def test_json_passes_framed_or_not(producers, to_json):
    schema = Schema('{"$schema": "http://json-schema.org/draft-07/schema#"}', "JSON")
    framed = b"\0" + producers.client.register_schema("json", schema).to_bytes(4) + b'{"a": 1}'
    assert to_json([framed, b'{"a": 1}', None, b""]) == [b'{"a": 1}', b'{"a": 1}', None, b""]


def test_a_record_that_cannot_be_decoded_is_a_fault_of_its_own(producers, to_json):
    avro, protobuf = producers.avro_tickets()[0], producers.protobuf_tickets()[0]
    (chain,) = producers.avro(record("N", next=["null", "N"]), [{"next": None}], subject="n")
    broken = Schema('syntax = "proto3"; message A { Unknown a = 1; }', "PROTOBUF")
    broken = producers.client.register_schema("broken", broken).to_bytes(4)
    cases = [
        (avro[:-3], "invalid_record", "it ends too soon"),
        (avro + b"xy", "invalid_record", "2 bytes are left over"),
        (protobuf[:-1], "invalid_record", "does not fit its schema"),
        (protobuf[:5] + b"\2\x10", "invalid_record", "does not fit its schema"),
        (b"\0\0", "invalid_record", "no whole schema id"),
        (chain[:5] + b"\2" * 5000 + b"\0", "too_deep", "nested more than"),
        (b"\0\0\1\0\0x", "unknown_schema", "lacks schema 65536"),
        (b"\0\xff\xff\xff\xffx", "unknown_schema", "lacks schema 4294967295"),
        (bytes(8) + b"\1x", "unknown_schema", "Apicurio's own serializers"),
        (b"\0" + broken + b"\0", "unknown_schema", 'PROTOBUF: 1:32: "Unknown" is not defined'),
    ]
    *faults, good = to_json([*(value for value, _, _ in cases), avro])
    assert json.loads(good)["id"] == TICKETS[0]["id"]
    for fault, (_, reason, message) in zip(faults, cases, strict=True):
        assert (fault.reason, message in fault.message) == (reason, True), fault.message


@pytest.mark.parametrize("failing", ["hang up", 200, 404, 429, 500, 503])
def test_a_registry_that_is_down_is_no_fault_of_the_record(producers, gate, to_json, failing):
    known, new = producers.avro_tickets()[:1], producers.protobuf_tickets()[:1]
    before, gate.failing = to_json(known), failing
    assert to_json(known) == before
    with pytest.raises(Transient, match="The schema registry at"):
        to_json(new)
    gate.failing = None
    assert json.loads(*to_json(new))["id"] == TICKETS[0]["id"]


def test_a_compiler_that_is_killed_is_no_fault_of_the_record(producers, to_json, monkeypatch):
    values = producers.protobuf_tickets_by_text()
    monkeypatch.setattr(subprocess, "run", lambda line, **_: subprocess.CompletedProcess(line, -2))
    with pytest.raises(Transient, match="signal 2"):
        to_json(values)


@pytest.mark.parametrize(("failing", "grade"), [(None, "ok"), (404, "FAILED")])
def test_check_tries_the_registry(gate, tmp_path, failing, grade):
    gate.failing = failing
    config = config_of(FEATURES, registry={"url": gate.url}, state={"dir": tmp_path})
    with closing(Checks(config).findings()) as findings:
        assert next(each for each in findings if each.subject == "registry").grade == grade


def test_a_login_over_tls(producers, port, tmp_path, monkeypatch):
    make_certificates(tmp_path)
    monkeypatch.setenv("PASSWORD", "right:s3cret\n")
    with Gate(port, "me:right:s3cret", tmp_path) as gate:
        settings = {"url": gate.url, "username": "me", "password": {"env": "PASSWORD"}}
        settings |= {"ca": tmp_path / "ca.pem", "certificate": tmp_path / "client.pem"}
        settings |= {"key": tmp_path / "encrypted.key", "key_password": KEY_PASSWORD}
        config = config_of(FEATURES, registry=settings)
        assert "s3cret" not in repr(config)
        with closing(open_registry(config)) as registry:
            assert len(predictions_of(transcoded(registry, producers.avro_tickets()))) == 3
        for change, error, message in [
            ({"password": "wrong-s3cret"}, Fatal, "refuses the login"),
            ({"password": {"env": "UNSET"}}, Fatal, "registry.password: the environment"),
            ({"key_password": None}, Fatal, "an encrypted key needs key_password"),
            ({"key_password": "wrong-s3cret"}, Fatal, "an encrypted key needs key_password"),
            ({"ca": tmp_path / "stranger.pem"}, Transient, "certificate verify failed"),
        ]:
            with pytest.raises(error, match=message) as raised:
                open_registry(config_of(FEATURES, registry=settings | change))
            assert "s3cret" not in str(raised.value)


@pytest.mark.kafka
@pytest.mark.parametrize("client", CLIENTS)
def test_a_worker_waits_for_the_registry(kafka, tmp_path, producers, gate, client):
    avro, protobuf = producers.avro_tickets(), producers.protobuf_tickets()
    sections = {"registry": {"url": gate.url}, "output": OUTPUT | {"headers": ["kept"]}}
    with Deployment(kafka, tmp_path, FEATURES, client, **sections) as deployment:
        deployment.send(avro[:4])
        worker = deployment.start()
        deployment.drain()
        gate.failing = 503
        deployment.send([*protobuf[4:8], avro[8][:-1]], headers={"kept": b"1", "dropped": b"2"})
        deployment.send([avro[8][5:]], headers={"__value_schema_id": avro[8][:5]})
        deployment.wait_for_log(worker, "answers HTTP 503", count=2)
        gate.failing = None
        deployment.drain()
        published = deployment.outside.read(deployment.config.kafka.output_topic)
        (letter,) = deployment.dead_letters()
    assert [each.headers for each in published] == [{"kept": b"1"}] * 2 + [{}]
    no_source = {"source": None}
    expected = [each | no_source for each in predictions_of(TICKETS)]
    assert [each.json | no_source for each in published] == expected
    assert (letter.value, letter.headers["streamnb.error.reason"]) == (
        avro[8][:-1],
        b"invalid_record",
    )
