"""Knowing rows again, from a sample of their checksums."""

import random

import pytest

from streamnb.pipeline.sketch import Sketch


def sketch_of(rows):
    sketch = Sketch()
    for start in range(0, len(rows), 700):
        sketch.add(rows[start : start + 700])
    return sketch


def distinct(start, stop):
    return [b'{"id": %d}' % n for n in range(start, stop)]


def few_kinds(seed, count, kinds):
    """As in a table of a few categories, where different events make the same row."""
    draw = random.Random(seed)
    return [{"kind": int(kinds ** draw.random())} for _ in range(count)]


@pytest.mark.parametrize("count", [20, 50_000])
def test_the_share_of_rows_that_came_before(count):
    earlier = sketch_of(distinct(0, count))
    assert len(earlier.counts) <= 1024
    assert sketch_of(distinct(0, count)[::-1]).known_to(earlier) == 1
    assert sketch_of(distinct(0, count // 4)).known_to(earlier) == 1
    half = sketch_of(distinct(count // 2, count + count // 2)).known_to(earlier)
    assert half == pytest.approx(0.5, abs=0.05)
    assert sketch_of(distinct(count, 2 * count)).known_to(earlier) is None


@pytest.mark.parametrize("kinds", [8, 300, 10**6])
@pytest.mark.parametrize("count", [100, 5000])
def test_rows_that_are_alike_by_chance_are_not_the_same(count, kinds):
    learned = Sketch()
    for seed in range(10):
        new = sketch_of(few_kinds(seed, count, kinds))
        assert new.known_to(learned) is None
        learned = new.after(learned)


def test_rows_that_were_learned_twice_in_one_go_are_known():
    assert sketch_of(distinct(0, 600)).known_to(sketch_of(distinct(0, 600) * 2)) == 1


def test_a_file_of_few_kinds_is_known_however_often_it_comes():
    same = sketch_of(few_kinds(0, 2000, 8))
    assert same.known_to(same.after(same.after(Sketch()))) == 1
