"""Snapshot files, and the folder that keeps them."""

import struct
import zlib

import numpy as np
import pytest

from streamnb.container import Damaged, pack, unpack
from streamnb.errors import Fatal
from streamnb.state.ledger import Ledger, LogPosition
from streamnb.state.progress import Position, Progress
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from tests.model.streams import plain
from tests.support import Stream

EXAMPLE = {"t": "hello", "label": "a"}
MIDNIGHT = 20_000 * 86400


@pytest.fixture
def stream():
    stream = Stream({"t": "text"})
    stream.feed([EXAMPLE])
    return stream


@pytest.fixture
def data(stream):
    return b"".join(stream.snapshot().encode())


def test_the_ledger_comes_back(stream):
    positions, joined = {"in[0]": Position("id", 7, 1.5)}, {"files": [(0, 3)]}
    ledger = Ledger(LogPosition("cluster", "log", 9, {"own"}), progress=Progress(positions, joined))
    assert Snapshot.decode(b"".join(stream.snapshot(ledger).encode())).ledger == ledger


def test_large_and_empty_arrays_come_back():
    state = {"large": np.random.default_rng(0).random((1000, 500)), "empty": np.zeros((0, 4))}
    assert plain(unpack(b"TEST", b"".join(pack(b"TEST", state)))[1]) == plain(state)


def test_a_snapshot_is_a_copy(stream):
    snapshot = stream.snapshot()
    before = plain(stream.model.state())
    stream.feed([EXAMPLE, {"t": "bye", "label": "b"}, EXAMPLE])
    assert plain(snapshot.model().state()) == before


def test_a_cut_at_any_length_is_noticed(data):
    for length in range(len(data)):
        with pytest.raises(Damaged):
            Snapshot.decode(data[:length])


def test_a_flipped_bit_in_any_byte_is_noticed(data):
    for place in range(len(data)):
        flipped = bytearray(data)
        flipped[place] ^= 1 << place % 8
        with pytest.raises(Damaged):
            Snapshot.decode(bytes(flipped))


def test_a_newer_format_asks_for_an_upgrade(data):
    newer = data[:4] + struct.pack("<H", 99) + data[6:-4]
    with pytest.raises(Fatal, match=r"format 99.*Upgrade"):
        Snapshot.decode(newer + struct.pack("<I", zlib.crc32(newer)))


def test_a_lesson_can_be_taught_to_several_models(stream):
    lesson = stream.lesson([EXAMPLE])
    for follower in Stream({"t": "text"}), Stream({"t": "text"}):
        lesson.teach(follower.offline.router, lesson.era)
        assert follower.predict({"t": "hello"})["evidence"] == 1


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:50] + b"?" + b[51:]])
def test_the_store_passes_over_a_damaged_snapshot(tmp_path, stream, damage):
    store = Store(tmp_path)
    older, newer = (store.save(stream.snapshot()) for _ in range(2))
    assert store.newest()[0] == newer
    newer.write_bytes(damage(newer.read_bytes()))
    assert store.newest()[0] == older
    with pytest.raises(Fatal, match="is damaged"):
        Snapshot.read(newer)


def test_the_newest_and_one_for_each_hour_and_day_are_kept(tmp_path, stream):
    store, snapshot = Store(tmp_path), stream.snapshot()
    days, half_hours = range(0, 9 * 24, 24), np.arange(9 * 24, 11 * 24, 0.5).tolist()
    for hour in [*days, *half_hours]:
        snapshot.created = MIDNIGHT + hour * 3600
        store.save(snapshot)
    kept = {(Snapshot.read(path).created - MIDNIGHT) / 3600 for path in store.paths()}
    assert kept == {*half_hours[-3:], *range(10 * 24, 11 * 24), *range(4 * 24, 11 * 24, 24)}


def test_the_newest_is_the_last_saved_even_if_the_clock_went_back(tmp_path, stream):
    store, first, last = Store(tmp_path), stream.snapshot(), stream.snapshot()
    last.created -= 86400
    store.save(first)
    store.save(last)
    assert store.newest()[1].id == last.id


def test_the_lock_admits_one_at_a_time(tmp_path):
    refused = pytest.raises(Fatal, match="Another streamnb process is using")
    for _ in range(2):
        with Store(tmp_path).locked(), refused, Store(tmp_path).locked():
            pass
