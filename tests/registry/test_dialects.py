"""What other registries and their producers do, and Apicurio's does not."""

import base64
import json
import math
import struct
from contextlib import closing
from io import BytesIO

import fastavro
import pytest

from streamnb.errors import BadEvent, Fatal, Transient
from streamnb.formats.registry import open_registry
from streamnb.formats.registry.descriptors import descriptors_of
from streamnb.formats.registry.schemas import SchemaFile
from tests.registry.mock import FORBIDDEN, MockRegistry, transcoded
from tests.registry.producers import record
from tests.support import Stream, config_of

PROTO3 = 'syntax = "proto3";\n'
FIRST_MESSAGE = b"\0"


@pytest.fixture
def mock():
    with MockRegistry() as mock:
        yield mock


@pytest.fixture
def read(mock):
    """Each record as an object, or its fault."""

    def read(*values, topic="t", **sections):
        config = config_of({"body": "text"}, registry={"url": mock.url}, **sections)
        with closing(open_registry(config)) as registry:
            results = transcoded(registry, values, topic=topic)
        return [each if isinstance(each, BadEvent) else json.loads(each) for each in results]

    return read


def nested(number, content):
    """A field of Protobuf's wire format that has a length."""
    return bytes([number << 3 | 2, len(content)]) + content


def avro(schema, value):
    stream = BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


def serialized(text):
    descriptor = descriptors_of([SchemaFile("", text)])[-1]
    return base64.b64encode(descriptor.SerializeToString()).decode()


AS_JAVA_REGISTERS_IT = """
    import "google/type/decimal.proto";
    message Row {
      repeated TagsEntry tags = 1;
      int32 rank = 2 [(confluent.field_meta) = {params: [{key: "connect.type", value: "int16"}]}];
      google.type.Decimal price = 3;
      message TagsEntry { option map_entry = true; string key = 1; string value = 2; }
      message Note { string body = 1; }
    }
"""
WITH_A_MAP = "message Row { map<string, string> tags = 1; message Note { string body = 1; } }"
TAG = nested(1, nested(1, b"k") + nested(2, b"v"))


def test_the_text_that_confluents_serializer_registers_is_read(mock, read):
    prefix = mock.add(PROTO3 + AS_JAVA_REGISTERS_IT)
    row = prefix + FIRST_MESSAGE + TAG + b"\x10\7" + nested(3, nested(1, b"1.5"))
    note = prefix + b"\4\0\2" + nested(1, b"hi")  # the indexes 0 and 1
    assert read(row, note) == [{"tags": {"k": "v"}, "rank": 7, "price": "1.5"}, {"body": "hi"}]


def test_message_indexes_leave_out_the_entries_that_the_compiler_makes(mock, read):
    prefix = mock.add(PROTO3 + WITH_A_MAP)
    assert read(prefix + b"\4\0\0" + nested(1, b"hi")) == [{"body": "hi"}]


def test_message_indexes_count_the_entries_of_a_registered_descriptor(mock, read):
    prefix = mock.add(serialized(PROTO3 + WITH_A_MAP))
    assert read(prefix + b"\4\0\2" + nested(1, b"hi")) == [{"body": "hi"}]


REFUSED_BY_PROTOC = PROTO3 + WITH_A_MAP + " option (acme.owner) = 1;"


def test_text_that_does_not_compile_is_asked_for_as_a_descriptor(mock, read):
    prefix = mock.add(REFUSED_BY_PROTOC)
    mock.serialized["t-value"] = serialized(PROTO3 + WITH_A_MAP)
    row, note = prefix + FIRST_MESSAGE + TAG, prefix + b"\4\0\0" + nested(1, b"hi")
    assert read(row, note) == [{"tags": {"k": "v"}}, {"body": "hi"}]


@pytest.mark.parametrize("answer", [500, 501, REFUSED_BY_PROTOC], ids=["500", "501", "text"])
def test_without_that_format_the_dead_letter_has_the_compilers_message(mock, read, answer):
    prefix = mock.add(REFUSED_BY_PROTOC)
    mock.serialized["t-value"] = answer
    (fault,) = read(prefix + FIRST_MESSAGE)
    assert fault.reason == "unknown_schema"
    assert 'Option "(acme.owner)" unknown' in fault.message


def test_an_outage_between_the_two_formats_makes_no_dead_letter(mock, read):
    prefix = mock.add(REFUSED_BY_PROTOC)
    mock.serialized["t-value"] = 503
    with pytest.raises(Transient, match="HTTP 503"):
        read(prefix + FIRST_MESSAGE)


def test_a_struct_may_hold_any_number(mock, read):
    text = 'import "google/protobuf/struct.proto"; message M { google.protobuf.Value v = 1; }'
    endless = b"\x11" + struct.pack("<d", math.inf)
    assert read(mock.add(PROTO3 + text) + FIRST_MESSAGE + nested(1, endless)) == [{"v": math.inf}]


def test_each_topic_is_read_by_the_schemas_of_its_own_context(mock):
    reference = {"name": "shop.Part", "subject": "part", "version": 1}
    for context, topic, field in [("", "home", "a"), (":.linked:", "away", "b")]:
        mock.add(record("Part", **{field: "int"}), f"{context}part")
        prefix = mock.add(record("T", part="shop.Part"), f"{context}{topic}-value", [reference])
    with closing(open_registry(config_of({"a": "text"}, registry={"url": mock.url}))) as registry:
        read = registry.to_json([prefix + b"\2"] * 2, [None] * 2, ["home", "away"])
    assert read == [b'{"part":{"a":1}}', b'{"part":{"b":1}}']


@pytest.mark.parametrize("strict", [False, True])
def test_a_subject_may_be_named_after_its_record(mock, read, strict):
    mock.searches_only_the_subject = strict
    assert read(mock.add(record("T", n="int"), "shop.T") + b"\2") == [{"n": 1}]


@pytest.mark.parametrize("answer", [FORBIDDEN, (400, {}), (422, {"error_code": 422})])
def test_an_id_that_is_refused_is_a_fault_of_its_record_alone(mock, read, answer):
    mock.lacking = answer
    fault, good = read(b"\0\0\0\1\0\2", mock.add(record("T", n="int")) + b"\2")
    assert (fault.reason, good) == ("unknown_schema", {"n": 1})
    assert ("may not read it" in fault.message) == (answer is FORBIDDEN)


def test_a_login_that_may_see_no_subject_stops_the_worker(mock, read):
    mock.lacking = FORBIDDEN
    with pytest.raises(Fatal, match="the right to read schemas"):
        read(b"\0\0\0\0\1\2")


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("field", "written", "expected"),
    [
        ({"type": "int", "default": None}, ("int", 1), 1),
        ({"type": ["null", "string"], "default": 5}, (["null", "string"], "a"), "a"),
        (
            {"type": {"type": "enum", "name": "E", "symbols": ["A"], "default": "B"}},
            ("int", 0),
            "A",
        ),
        ({"type": logical("bytes", "decimal", scale=2)}, ("bytes", b"\x7d"), 1.25),
        ({"type": logical("bytes", "decimal", precision=1, scale=2)}, ("bytes", b"\x7d"), 1.25),
        ({"type": logical("bytes", "decimal", precision=5, scale=-2)}, ("bytes", b"\1"), 100),
        ({"type": logical("string", "decimal", precision=0)}, ("string", "1.5"), "1.5"),
        ({"type": logical("long", ["odd"])}, ("long", 7), 7),
        ({"type": logical("string", "uuid")}, ("string", "none"), "none"),
        ({"type": logical("long", "timestamp-millis")}, ("long", 2**63 - 1), None),
        ({"type": logical("int", "date")}, ("int", -(2**31)), None),
        ({"type": logical("int", "time-millis")}, ("int", 86_400_000), None),
        (
            {"type": {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}},
            ("long", 9223372036825200000),
            None,
        ),
        ({"type": "string"}, ("bytes", b"caf\xe9"), "caf\ufffd"),
    ],
)
def test_an_odd_avro_field_does_not_spoil_its_record(mock, read, field, written, expected):
    schema = record("T", body="string")
    schema["fields"].append({"name": "odd"} | field)
    value = mock.add(schema) + avro("string", "hi") + avro(*written)
    assert read(value) == [{"body": "hi", "odd": expected}]


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_a_list_of_floats_is_a_vector_and_an_empty_one_is_missing(mock, read, kind):
    events = [
        {"v": [1.0, 0.5], "body": "", "label": "a"},
        {"v": [-2.0, 0.25], "body": "", "label": "b"},
        {"v": [1.0, 0.0], "body": "", "label": ""},
        {"v": [], "body": "hi", "label": ""},
    ]
    if kind == "avro":
        schema = record("T", v={"type": "array", "items": "float"}, body="string", label="string")
        prefix = mock.add(schema)
        values = [prefix + avro(schema, event) for event in events]
    else:
        text = "message T { repeated float v = 1; string body = 2; string label = 3; }"
        prefix, values = mock.add(PROTO3 + text) + FIRST_MESSAGE, []
        for event in events:
            floats = struct.pack(f"<{len(event['v'])}f", *event["v"])
            parts = floats, event["body"].encode(), event["label"].encode()
            values.append(prefix + b"".join(map(nested, [1, 2, 3], parts)))
    stream, plain = (Stream({"v": "vector", "body": "text"}) for _ in range(2))
    predictions = stream.feed(read(*values))
    assert (predictions, stream.dead_letters) == (plain.feed(events), [])
    assert predictions[0]["prediction"] == "a"


def envelope(label, ts_ms="int64"):
    return f"""{PROTO3} import "google/protobuf/wrappers.proto";
        message Envelope {{
          Value after = 1; string op = 2; {ts_ms} ts_ms = 3;
          message Value {{ string body = 1; {label} label = 2; }}
        }}"""


INSERT = FIRST_MESSAGE + nested(1, nested(1, b"hi")) + nested(2, b"c")
DEBEZIUM = {"envelope": "debezium"}


@pytest.mark.parametrize(
    "schema",
    [
        envelope("bool"),
        envelope("int32"),
        PROTO3 + "message V { string body = 1; bool label = 3; }",
    ],
    ids=["bool", "int32", "flattened"],
)
def test_a_label_that_cannot_be_null_is_refused_with_the_converters_setting(mock, read, schema):
    faults = read(*[mock.add(schema) + INSERT] * 2, events=DEBEZIUM)
    assert all("label: " in each.message for each in faults)
    assert all("optional.for.nullables=true" in each.message for each in faults)


@pytest.mark.parametrize(
    ("schema", "label"),
    [
        (envelope("string"), ""),
        (envelope("optional bool", "optional int64"), None),
        (envelope("google.protobuf.BoolValue", "google.protobuf.Int64Value"), None),
        (envelope("bool", "optional int64"), False),
    ],
    ids=["text", "optional", "wrapper", "not null"],
)
def test_a_label_whose_null_can_be_told_is_read(mock, read, schema, label):
    (change,) = read(mock.add(schema) + INSERT, events=DEBEZIUM)
    assert change["after"]["label"] == label
