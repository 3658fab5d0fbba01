"""Records as producers really send them, good and bad."""

import math
import random

import pytest

from streamnb.service.log.records import lesson_piece
from tests.service.common import (
    FEATURES,
    LABELS,
    PROBE,
    PYTHON,
    RDKAFKA,
    assert_taught,
    examples,
    probe,
)
from tests.support import encoded

pytestmark = pytest.mark.kafka

ERROR = "streamnb.error."
LARGEST = 1_048_588 - 72  # the broker's max.message.bytes, less the framing of a lone record
EXAMPLE = PROBE | {"id": "x", "label": "fraud"}
BAD = [
    (b'{"body": "cut', "invalid_json", "not valid JSON"),
    (b"", "invalid_json", "not valid JSON"),
    (b"\0\0\0\0\x07\x06ant", "invalid_json", "Avro"),
    (b'{"body": "caf\xe9", "label": "fraud"}', "invalid_utf8", "0xe9"),
    (b'{"body": ' + b"[" * 100_000, "too_deep", "nested"),
    (EXAMPLE | {"amount": "many"}, "wrong_type", "amount"),
    (EXAMPLE | {"amount": math.inf}, "out_of_range", "amount"),
    (EXAMPLE | {"amount": 1e200}, "out_of_range", "amount"),
    (EXAMPLE | {"weight": -1}, "out_of_range", "weight"),
    (EXAMPLE | {"label": "one more"}, "too_many_classes", "max_classes"),
    ({"Body": "w1"}, "no_features", "body"),
]


def facts(letter):
    ours = {name: value for name, value in letter.headers.items() if name.startswith(ERROR)}
    return {name.removeprefix(ERROR): value.decode() for name, value in ours.items()}


@pytest.mark.parametrize(("client", "labels"), [(PYTHON, {}), (RDKAFKA, {"window": "1h"})])
def test_each_bad_record_is_one_dead_letter_and_teaches_nothing(deploy, client, labels):
    model = {"max_classes": len(LABELS)}
    service = deploy(FEATURES, client, events={"weight": "weight"}, model=model, labels=labels)
    good, headers = examples(30 + len(BAD)), {"origin": b"crm", "empty": None}
    values = good[:30]
    for (value, *_), event in zip(BAD, good[30:], strict=True):
        values += [value, event]
    service.send(values, key=b"k", headers=headers)
    service.start()
    assert_taught(probe(service), good)
    assert len(service.predictions()) == 1

    letters = sorted(service.dead_letters(), key=lambda letter: int(facts(letter)["offset"]))
    for row, (letter, (value, reason, words)) in enumerate(zip(letters, BAD, strict=True)):
        assert (letter.key, letter.value) == (b"k", encoded(value))
        assert headers.items() <= letter.headers.items()
        said, place = facts(letter), {"partition": "0", "offset": str(30 + 2 * row)}
        assert words in said.pop("message")
        assert said == {"reason": reason, "topic": service.input, **place}


@pytest.mark.parametrize("client", [PYTHON, RDKAFKA])
def test_records_at_the_size_limit(deploy, client):
    service, huge = deploy(FEATURES, client), b"x" * (LARGEST - 200)
    records = [
        (b"x" * LARGEST, None, None, "invalid_json"),
        (b"{", huge, None, "invalid_json"),
        (b"{", None, {"note": huge}, "invalid_json"),
        (b"{", None, {f"h{n}": b"" for n in range(90_000)}, "invalid_json"),
        (PROBE, huge, None, "too_large"),
        (PROBE, None, {"tracestate": huge}, "too_large"),
    ]
    for value, key, headers, _ in records:
        service.send([value], key=key, headers=headers)
    service.send([PROBE], headers={"traceparent": None})
    service.send([PROBE], headers={"note": huge})
    service.start()
    service.drain()
    assert [each["source"]["offset"] for each in service.predictions()] == [6, 7]
    letters = service.dead_letters()
    assert [
        (said["offset"], said["reason"], said["truncated"]) for said in map(facts, letters)
    ] == [(str(offset), record[-1], "true") for offset, record in enumerate(records)]
    assert letters[0].value.startswith(b"x" * 1_000_000)


@pytest.mark.parametrize("client", [PYTHON, RDKAFKA])
def test_compressed_and_framed_input(deploy, client):
    service, events = deploy(FEATURES, client), examples(250)
    for part, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        service.send(events[50 * part :][:50], codec=codec)
    service.send([b"\0\0\0\0\x2a" + encoded(event) for event in events[200:]])
    service.start()
    assert_taught(probe(service), events)


def test_lesson_larger_than_a_record(deploy):
    service, rng = deploy(FEATURES), random.Random(0)
    words = [rng.randbytes(12).hex() for _ in range(120_000)]
    events = [{"body": " ".join(words[n::2]), "label": label} for n, label in enumerate(LABELS[:2])]
    with service.outside.admin() as admin:
        roomy = {"num_partitions": 1, "configs": {"max.message.bytes": str(4 << 20)}}
        admin.create_topics({service.input: roomy})
    service.send(events)
    worker = service.start()
    service.drain()
    worker.stop()
    _, *lessons = service.outside.read(f"{service.name}-model")
    assert max(lesson_piece(record.key)[2] for record in lessons) > 1

    service.start("b")
    event = {"body": " ".join(words[::5001])}
    assert_taught(probe(service, event), events, event=event)
