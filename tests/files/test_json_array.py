import gzip
import json

import pytest

from streamnb.errors import Fatal
from streamnb.files import read_file, source
from streamnb.files.rows import MAX_ROW
from tests.files.reading import config, events, numbered

ITEMS = [{"text": "café\n", "id": 2**70}, {"text": "b", "user": {"age": 1.5}}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ITEMS, ensure_ascii=False),
        json.dumps(ITEMS, indent=2),
        "[\n" + ",\n".join(map(json.dumps, ITEMS)) + "\n]\n",
        "[" + ",\n".join(map(json.dumps, ITEMS)) + "]",
        "[" + "\n,".join(map(json.dumps, ITEMS)) + "\n]",
        "\n".join(json.dumps([item]) for item in ITEMS),
    ],
    ids=["one line", "indented", "a line each", "no line for brackets", "commas first", "pages"],
)
def test_items_come_as_json_with_their_numbers(save, content, encoding, pack):
    rows = numbered(save(pack(content.encode(encoding))), config())
    assert [(number, json.loads(item)) for number, item in rows] == list(enumerate(ITEMS, 1))


def test_an_empty_array_has_no_rows(save):
    assert events(save("[]\n"), config()) == []


@pytest.mark.parametrize("block", [1, 5, 1000])
def test_items_stay_as_they_were_written(save, monkeypatch, block):
    monkeypatch.setattr(source, "BLOCK", block)
    items = [b'{"x": 1.10}', b"17.5", b'{"x": NaN}', b'{"a": "\\ud83d ], \xe9"}', b"[1]"]
    assert events(save(b"[" + b", ".join(items) + b"]")) == items


def test_one_long_line_is_not_read_whole(save):
    path = save(json.dumps([{"text": "x" * 100_000}] * 150))
    counts = []
    batches = read_file(path, progress=counts.append)
    first = next(batches)
    assert counts[-1] < 1.2 * MAX_ROW < path.stat().st_size
    assert len(first.lines) + sum(len(rows.lines) for rows in batches) == 150


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"a": 1}, {"a"', "item 2"),
        (b'[{"a": 1}, {"a": 2} {"a": 3}]', "item 2 .no ','"),
        (b'[{"a": 1},', "not closed"),
        (b'[{"a": 1}] oops', "follows its end"),
        pytest.param(b'[{"a": ' + b"[" * 500_000, "too deeply", id="deep"),
    ],
)
def test_a_broken_array_names_the_item(save, content, cause):
    with pytest.raises(Fatal, match=cause):
        events(save(content))
