"""Bad input gives one dead letter that names the field and the cause, and teaches nothing."""

import math

import pytest

from tests.model.streams import FEATURES, FIELDS, plain
from tests.support import Stream

GOOD = {"body": "ant", "flag": 1, "age": 3, "country": "uk", "label": "a"}


def event(**fields):
    return {"id": 7, "body": "new words", "age": 5, "label": "new"} | fields


BAD = [
    (b'{"body": "cut', "invalid_json", "not valid JSON"),
    (b"", "invalid_json", "not valid JSON"),
    (b"\0\0\0\0\x07\x06ant", "invalid_json", "Avro and Protobuf are not read"),
    (b"\0\0\0\0\x07\xfe", "invalid_utf8", "not read without [registry]"),
    (b"\3\0" + bytes(20), "invalid_json", "AWS Glue's framing"),
    (b"\xc3\1" + bytes(20), "invalid_utf8", "single-object framing"),
    (b'{"body": "caf\xe9"}', "invalid_utf8", "byte 0xe9 at offset 13"),
    (b'{"body": ' + b"[" * 100_000, "too_deep", "nested more than 200 levels"),
    (b'{"body": "' + b"x" * (8 << 20) + b'"}', "too_large", "the limit is 8,388,608"),
    ([GOOD], "wrong_type", "JSON object, got a list"),
    (b"null", "wrong_type", "JSON object, got null"),
    ({"Body": "ant", "label": "new"}, "no_features", "none of the features: flag, flags"),
    ({"body": "", "age": "NA"}, "no_features", "none of the features"),
    ({"id": 1, "label": "new"}, "unmatched_label", "labels.window is off"),
    (event(id=None, retract=True), "unmatched_label", "id: a retraction needs"),
    (event(body=5), "wrong_type", "body: expected text, got 5"),
    (event(age="many"), "wrong_type", 'age: expected a number, got "many"'),
    (event(age=True), "wrong_type", "age: expected a number, got true"),
    (event(age=[1]), "wrong_type", "age: expected a number, got a list"),
    (event(age="\x1b[2J\x9b"), "wrong_type", r'age: expected a number, got "\u001b[2J\x9b"'),
    (event(age=math.inf), "out_of_range", "age: expected a number from"),
    (event(age="-inf"), "out_of_range", "age: expected a number from"),
    (event(age=1e200), "out_of_range", "got 1e+200"),
    (event(age=10**400), "out_of_range", "age: expected a number from"),
    (event(score=11), "out_of_range", "score: expected a number from 0 to 10, got 11"),
    (event(score=-1), "out_of_range", "score: expected a number from 0 to 10, got -1"),
    (event(flag=2), "wrong_type", "flag: expected 0/1, true/false, yes/no or y/n, got 2"),
    (event(flags=[1, [0]]), "wrong_type", "flags: expected 0/1"),
    (event(flags=[1] * 10_001), "too_large", "flags: expected at most 10000 flags"),
    (event(bits="012"), "wrong_type", 'bits: expected only 0 and 1, got "012"'),
    (event(bits=[0, 2]), "wrong_type", "bits: expected only 0 and 1, got 2"),
    (event(bits=101), "wrong_type", "bits: expected a list of 0 and 1"),
    (event(country={"code": "uk"}), "wrong_type", "country: expected text, a number or a"),
    (event(tags="red"), "wrong_type", "tags: expected a list of tokens"),
    (event(tags={"red": -1}), "out_of_range", "tags: expected a number from 0"),
    (event(weight=-1), "out_of_range", "weight: expected a number from 0"),
    (event(weight="heavy"), "wrong_type", "weight: expected a number"),
    (event(time="yesterday"), "wrong_type", "time: expected an ISO 8601 time"),
    (event(time=1.7e21), "out_of_range", "time: expected epoch seconds, milliseconds, micro"),
    (event(retract="maybe"), "wrong_type", "retract: expected 0/1"),
    (event(label=["a"]), "wrong_type", "label: expected text"),
    (event(label="x" * 257), "too_large", "label: expected at most 256 characters"),
    (event(id={"n": 1}), "wrong_type", "id: expected text"),
    (event(id="x" * 1025), "too_large", "id: expected at most 1024 characters"),
]


def assert_dead_letter(bad, reason, message, **sections):
    features = FEATURES | {"score": {"type": "number", "min": 0, "max": 10}}
    clean, disturbed = (Stream(features, events=FIELDS, **sections) for _ in range(2))
    (expected,) = clean.feed([GOOD, None, GOOD, GOOD | {"label": None}])
    assert disturbed.feed([GOOD, bad, GOOD, GOOD | {"label": None}]) == [expected]
    ((line, fault),) = disturbed.dead_letters
    assert (line, fault.reason) == (2, reason)
    assert message in fault.message and fault.message.isprintable() and len(fault.message) < 200
    assert plain(disturbed.model.state()) == plain(clean.model.state())


@pytest.mark.parametrize(("bad", "reason", "message"), BAD, ids=[row[2] for row in BAD])
def test_bad_events(bad, reason, message):
    assert_dead_letter(bad, reason, message)


@pytest.mark.parametrize("labels", [{}, {"window": "1h"}], ids=["no window", "window"])
@pytest.mark.parametrize(
    ("model", "reason", "message"),
    [
        ({"max_classes": 1}, "too_many_classes", 'label: "new" is a new class past max_classes'),
        ({"classes": ["A", 1]}, "unknown_class", 'label: "new" is not in model.classes'),
    ],
)
def test_labels_that_may_not_become_a_class(model, reason, message, labels):
    assert_dead_letter(event(), reason, message, model=model, labels=labels)


def test_an_event_with_several_faults_gives_one_dead_letter():
    assert_dead_letter(event(body=5, age="many", weight=-1), "wrong_type", "body: ")


def test_a_null_record_is_skipped():
    stream = Stream(FEATURES)
    assert (stream.feed([None]), stream.dead_letters) == ([], [])
