import gzip
import io
import json
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamnb.errors import Fatal, Reason
from streamnb.files import read_file
from tests.files.reading import config, events


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def documents(*args):
    return list(map(json.loads, events(*args)))


NANOS = 1_700_000_000_123_456_789


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pa.array([2**62 + 1]), 2**62 + 1),
        (pa.array([float("nan")]), None),
        (pa.array([[([1], 2)]], pa.map_(pa.list_(pa.int8()), pa.int8())), [[[1], 2]]),
        (pa.array([Decimal("12.50")]), 12.5),
        (pa.array(["NULL"]).dictionary_encode(), "NULL"),
        (pa.array([date(2024, 2, 1)]), "2024-02-01"),
        (pa.array([NANOS], pa.timestamp("ns", "Asia/Tokyo")), "2023-11-14T22:13:20.123456Z"),
        (
            pa.array([[{"at": NANOS}]], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
            [{"at": "2023-11-14T22:13:20.123456"}],
        ),
        (pa.array([2**63 - 1], pa.timestamp("us")), "infinity"),
        (pa.array([-(2**31) + 1], pa.date32()), "-infinity"),
        (pa.array([90_500_000_000], pa.duration("ns")), 90.5),
        (pa.array([None], pa.duration("s")), None),
        (pa.array([[("a", 2)]], pa.map_(pa.string(), pa.int8())), {"a": 2}),
        (pa.array(["café".encode()]), "café"),
        (pa.array([b"\xff\0"]), "/wA="),
        (pa.array([2**63 - 1], pa.timestamp("ns")), "infinity"),
        (pa.array([2**62], pa.timestamp("ms")), "infinity"),
        (pa.array([[2**63 - 1, None]], pa.list_(pa.timestamp("us"))), ["infinity", None]),
        (pa.array([{"to": 2**31 - 1}], pa.struct({"to": pa.date32()})), {"to": "infinity"}),
        (
            pa.array([[("a", -(2**62))]], pa.map_(pa.string(), pa.timestamp("us"))),
            {"a": "-infinity"},
        ),
        (pa.array([[90_500]], pa.list_(pa.duration("ms"))), [90.5]),
        (pa.array([{"a": [b"hive"]}]), {"a": ["hive"]}),
        (pa.array([[0.5, 2]], pa.list_(pa.float32(), 2)), [0.5, 2]),
        (pa.array([NANOS % (86_400 * 10**9)], pa.time64("ns")), "22:13:20.123456"),
        (pa.array(["a"], pa.json_()), "a"),
        (pa.array(["a"], pa.string_view()), "a"),
        (pa.array(["a"], pa.large_string()), "a"),
        (pa.array([None]), None),
        (pa.array([b"ab"], pa.binary(2)), "YWI="),
    ],
)
def test_values_are_those_of_json(save, column, value):
    assert documents(save(parquet({"x": column}))) == [{"x": value}]


def test_nulls_keep_their_place_in_nested_values(save):
    rows = [
        {"list": ["a", "b"], "struct": None, "map": {}},
        {"list": None, "struct": {"n": [1]}, "map": None},
        {"list": ["c"], "struct": {"n": None}, "map": {"k": "v"}},
    ]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    columns["map"] = pa.array(columns["map"], pa.map_(pa.string(), pa.string()))
    assert documents(save(parquet(columns))) == rows


@pytest.mark.parametrize("kind", [pa.binary(), pa.string()])
def test_a_bad_byte_in_text_costs_its_row(save, kind):
    texts = pa.array([b"good", b"caf\xe9", b"fine"]).view(kind)
    path = save(parquet({"text": texts, "id": [b"\xff\0", b"b", b"c"]}))
    assert events(path, config()) == [
        b'{"text":"good","id":"/wA="}',
        Reason.INVALID_UTF8,
        b'{"text":"fine","id":"c"}',
    ]


def test_only_the_columns_in_use_are_read(save):
    path = save(parquet({"text": ["a"], "other": [1], "id": [7]}))
    assert documents(path, config()) == [{"text": "a", "id": 7}]
    assert events(path, config(), all_columns=True) == [b'{"text":"a","other":1,"id":7}']


def repeating(value, times):
    """A column that takes the room of one value, in memory and on disk."""
    return pa.DictionaryArray.from_arrays([0] + [1] * (times - 1), ["short", value])


@pytest.mark.parametrize("nested", [False, True])
def test_a_long_value_that_repeats_comes_a_few_rows_at_a_time(save, nested):
    column = repeating("x" * 500_000, 5000)
    column = pa.ListArray.from_arrays(range(5001), column) if nested else column
    path = save(parquet({"text": ["a"] * 5000, "blob": column}, store_schema=False))
    assert sum(map(len, next(read_file(path)).events)) < 9 << 20
    assert len(next(read_file(path, config())).events) == 4096


def test_values_that_share_their_start_come_a_few_rows_at_a_time(save):
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    path = save(parquet({"text": ["x" * 50_000] * 500}, **options))
    assert sum(map(len, next(read_file(path)).events)) < 9 << 20


def test_a_row_that_would_not_fit_in_memory_is_refused(save):
    column = pa.ListArray.from_arrays([0, 5000], repeating("x" * 500_000, 5000))
    with pytest.raises(Fatal, match="'blob' could unpack to more than 256 MiB"):
        events(save(parquet({"blob": column}, store_schema=False)))


def test_sparks_times_do_not_wrap_around(save):
    times = pa.array([datetime(9999, 12, 31), datetime(1600, 1, 1)])
    path = save(parquet({"x": times}, use_deprecated_int96_timestamps=True))
    assert documents(path) == [{"x": "9999-12-31T00:00:00"}, {"x": "1600-01-01T00:00:00"}]


def test_columns_match_fields_as_in_any_table(save):
    path = save(parquet({"Body Text": ["a"], "user": [{"age": 3}]}))
    settings = config({"body_text": "text", "user.age": "number"})
    assert documents(path, settings) == [{"body_text": "a", "user": {"age": 3}}]
    with pytest.raises(Fatal, match="no column 'text'"):
        events(path, config())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_from_a_pipe(monkeypatch, pack):
    content = pack(parquet({"text": ["a"]}))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert documents(Path("-")) == [{"text": "a"}]


def test_rows_are_numbered_across_batches(save):
    path, counts = save(parquet({"n": range(1, 10_001)}, row_group_size=3000)), []
    batches = list(read_file(path, progress=counts.append))
    assert [n for rows in batches for n in rows.lines] == list(range(1, 10_001))
    assert batches[-1].events[-1] == b'{"n":10000}'
    assert counts[-1] == path.stat().st_size


def test_an_empty_file_has_no_rows(save):
    assert events(save(parquet({"text": pa.array([], pa.string())})), config()) == []


def test_the_missing_extra_is_named(save, monkeypatch):
    path = save(parquet({"text": ["a"]}))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(Fatal, match=r"pip install .*\[parquet\]"):
        events(path)
