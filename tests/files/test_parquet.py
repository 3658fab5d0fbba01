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

from streamnb.errors import Fatal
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
    ],
)
def test_values_are_those_of_json(save, column, value):
    assert documents(save(parquet({"x": column}))) == [{"x": value}]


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
