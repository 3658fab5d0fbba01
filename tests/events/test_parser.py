"""The typed decoder gives what the whole parser would, whatever else is in the batch."""

import json
import random

import numpy as np
import pytest

from streamnb.errors import BadEvent
from streamnb.events.parse import parse
from streamnb.events.parser import Parser
from streamnb.fields.field import Field, lookup
from streamnb.fields.values import label
from streamnb.pipeline.router import Router
from tests.support import config_of

KEYS = ["a", "b", "c", "a.b", "b.c", "a.b.c", "é", 'q"', "", "other"]
SCALARS = [None, True, 0, -1, 2**70, 1.5, 1e308, "", "x", "é😀", '"]}\\', "[{" * 150]
ODD = [
    None,
    BadEvent("invalid_row", "given"),
    b"",
    b"[]",
    b'{"a": 1} x',
    b'{"a": 1, "a": 2}',
    b'{"a": NaN, "b": 1e999}',
    b'{"a": 1, "other": -Infinity}',
    b'{"a": "\\ud83d", "other": "\\ud83d"}',
    b'{"a": 1, "other": "\xe9"}',
    b'{"a": 1, "\xed\xa0\xbd": 1}',
    b'{"a": 1, "other": "\\x"}',
    b'{"a": 1, "other": "\n"}',
    b'{"a": 1, "other": [01]}',
    b'{"a": 1, "other": [1,]}',
    b'\0\0\0\0\0\0\0\0\0\0{"a": 1}',
    *(b'{"a": ' + b"[" * n + b"]" * n + b"}" for n in range(197, 203)),
    *(b'{"a": ' + b"[" * n + b"1" + b"]" * n + b"}" for n in range(197, 203)),
]


def random_value(chance, depth):
    kind = chance.random()
    if depth == 0 or kind < 0.4:
        return chance.choice(SCALARS)
    if kind < 0.55:
        return [random_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return random_object(chance, depth - 1)


def random_object(chance, depth):
    return {key: random_value(chance, depth) for key in chance.sample(KEYS, chance.randrange(5))}


def random_record(chance):
    if chance.random() < 0.15:
        return chance.choice(ODD)
    document = random_object(chance, 3)
    text = json.dumps(document, ensure_ascii=chance.random() < 0.5).encode()
    return chance.choice([text, text, b"\0\0\0\xff\x22" + text, b"\xef\xbb\xbf" + text, document])


def one_by_one(record, paths):
    try:
        return [lookup(parse(record), path) for path in paths], None
    except BadEvent as fault:
        return [None] * len(paths), (fault.reason, fault.message)


@pytest.mark.parametrize(
    "paths",
    [["a", "b", "é"], ["a", 'q"'], ["a.b.c", "b.é", "é.a"], ["a", "a.b", "c.", ".é"]],
    ids=ascii,
)
def test_a_batch_gives_what_each_record_gives_alone(paths):
    chance, parser = random.Random(0), Parser(paths)
    batches = [[random_record(chance) for _ in range(chance.randrange(8))] for _ in range(400)]
    for records in [*batches, *([record] for record in ODD)]:
        table, faults = parser.table(records)
        for row, record in enumerate(records):
            fault = (faults[row].reason, faults[row].message) if row in faults else None
            found = [table[path][row] for path in paths], fault
            assert repr(found) == repr(one_by_one(record, paths))


def nested(levels):
    return b"[" * levels + b"]" * levels


@pytest.mark.parametrize("paths", [["a", "b"], ["a.x", "b"], ["a.x.y"], ["a", 'q"']], ids=ascii)
def test_depth_is_limited_in_the_fields_that_are_read(paths):
    records = [b'{"a": [{"x": %b}]}' % nested(levels) for levels in (190, 210)]
    records.append(b'{"other": %b}' % nested(100_000))
    _, faults = Parser(paths).table(records)
    assert {row: fault.reason for row, fault in faults.items()} == {1: "too_deep", 2: "too_deep"}


@pytest.mark.parametrize("frame", [b"", b"\0\0\0\0\7", b"\xef\xbb\xbf"])
def test_an_unused_field_may_be_deeper_wherever_its_record_stands(frame):
    deep = frame + b'{"a": 1, "other": %b}' % nested(300)
    assert Parser(["a"]).table([b'{"a": 0}', deep]) == ({"a": [0, 1]}, {})


def test_true_and_1_stay_two_labels():
    values = [1, True, 1.0, False, 0, None]
    assert Field("x", values).read_repeating(label) == ["1", "true", "1", "false", "0", None]


def test_a_long_list_of_few_tokens_makes_few_entries():
    record = json.dumps({"x": ["a", "b", " ", "a"] * 1000}).encode()
    column = Router(config_of({"x": "counts"})).read([record, None]).columns["x"]
    assert column.spell(np.arange(2)) == ["a", "b"]
    assert (column.bounds.tolist(), column.counts.tolist()) == ([0, 2, 2], [2000, 1000])
