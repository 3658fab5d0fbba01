"""Our changes to numba's compiler leave a kernel's meaning as it is in Python."""

import time
from typing import NamedTuple

import numpy as np

from streamnb.compiled import jit
from streamnb.compiled.references import by_reference
from streamnb.compiled.second_process import second_process


@by_reference
class Inner(NamedTuple):
    table: np.ndarray
    flag: bool


@by_reference
class Outer(NamedTuple):
    factor: float
    inner: Inner
    values: np.ndarray
    seed: np.uint64


@jit.helper
def last_of_row(inner, row):
    return inner.table[row][-1] * inner.flag


def fill(outer):
    for k in range(len(outer.values)):
        outer.values[k] = outer.factor * last_of_row(outer.inner, k) + outer.inner.table[k, 0]
    return outer.seed


def test_a_tuple_by_reference_has_the_same_fields_whatever_their_layout():
    compiled, whole = jit._compiled(fill, _nrt=False), np.arange(24, dtype=np.int32).reshape(6, 4)
    for table in whole[:3], whole[::2, 1:], whole.T.astype(np.float64):
        expected, actual = (
            Outer(0.5, Inner(table, True), np.zeros(3), np.uint64(2**63)) for _ in range(2)
        )
        assert compiled(actual) == fill(expected) == 2**63
        assert actual.values.tolist() == expected.values.tolist()
        assert actual.values.all()


def test_a_second_process_starts_only_if_something_is_compiled(tmp_path):
    source, marker = tmp_path / "source.txt", tmp_path / "made.zip"
    source.touch()
    with second_process("zipfile", "-c", str(marker), str(source)):
        time.sleep(0.3)
        assert not marker.exists()
        assert jit._compiled(lambda x: x + 1)(1) == 2
        deadline = time.monotonic() + 60
        while not marker.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
    assert marker.exists()
