"""The moments that a number's view is made from."""

import random

import numpy as np
import pytest

from streamnb.model.bayes.families.trimming import trimmed
from streamnb.model.bayes.tables.power_sums import moments_of
from tests.support import Stream, config_of, family

FEATURES = {"x": {"type": "number", "outliers": "keep"}}
LATE = {"labels": {"window": "1h"}, "events": {"retract": "undo"}}


def usual(count, seed=0):
    draw = random.Random(seed)
    return [draw.gauss(50, 2) for _ in range(count)]


def examples(values, label="a"):
    return [{"id": f"{label}{n}", "x": x, "label": label} for n, x in enumerate(values)]


def in_view(stream, label="a"):
    sums, tally, extremes, _ = family(stream.model, "x")._tables
    slot = stream.model.classes.find(label)
    return trimmed(extremes[slot], tally[slot, 0], moments_of(sums, slot))


def moments(values):
    return pytest.approx((len(values), np.mean(values), len(values) * np.var(values)), rel=1e-9)


@pytest.mark.parametrize("count", [8, 30, 1000])
def test_usual_values_are_all_in_view(count):
    stream = Stream(FEATURES)
    stream.feed(examples(usual(count)))
    assert in_view(stream) == moments(usual(count))


@pytest.mark.parametrize("wild", [[999], [-1e100], [9999] * 4, [1e100, 1e50, -1e9, 999]], ids=str)
@pytest.mark.parametrize("position", [3, 7, 100])
def test_up_to_four_wild_values_are_left_out_wherever_they_come(wild, position):
    values, stream = usual(100), Stream(FEATURES)
    stream.feed(examples([*values[:position], *wild, *values[position:]]))
    assert in_view(stream) == moments(values)


@pytest.mark.parametrize("wild", [[999], [1e100], [9999] * 2, [1e100, -1e9]], ids=str)
def test_a_class_may_begin_with_two_wild_values(wild):
    stream = Stream(FEATURES)
    stream.feed(examples([*wild, *usual(100)]))
    assert in_view(stream) == moments(usual(100))


@pytest.mark.parametrize("wild", [[1e9], [1e9] * 6], ids=["held", "more than are held"])
def test_what_is_taken_back_leaves_nothing_behind(wild):
    stream = Stream(FEATURES, **LATE)
    stream.feed(examples([*wild, *usual(100), 9999]))
    stream.feed([{"id": f"a{n}", "undo": True} for n in range(len(wild))])
    stream.feed([{"x": -9999, "label": "a"}, {"id": f"a{len(wild) + 100}", "undo": True}])
    assert in_view(stream) == moments(usual(100))


@pytest.mark.parametrize("wild", [[1e100, 1e50, 1e9], [3.4e38, 9.2e18, 2147483647]], ids=str)
def test_a_retraction_beside_wild_values_of_many_sizes_keeps_the_digits(wild):
    values, stream = usual(100), Stream(FEATURES, **LATE)
    stream.feed(examples([*values[:10], *wild, *values[10:]]))
    stream.feed([{"id": "a0", "undo": True}, {"id": "a10", "undo": True}])
    assert in_view(stream) == moments(values[1:])


def test_a_class_that_comes_back_after_it_has_faded_is_young_again():
    stream = Stream(FEATURES, model={"half_life": 100})
    stream.feed(examples(usual(300)) + examples(usual(3000), "b"))
    for event in examples(usual(12, seed=1)):
        stream.feed([event])
        assert in_view(stream) == moments_of(family(stream.model, "x")._tables.sums, 0)


def test_merged_classes_keep_both_their_outliers_out():
    stream = Stream(FEATURES)
    stream.feed(examples([1e9, *usual(50)]) + examples([*usual(50, seed=1), -9999], "b"))
    stream.change_config(config_of(FEATURES, model={"aliases": {"b": "a"}}))
    assert in_view(stream) == moments(usual(50) + usual(50, seed=1))


def test_an_outlier_that_has_faded_makes_way_for_a_smaller_one():
    stream = Stream(FEATURES, model={"half_life": 20})
    stream.feed(examples([*usual(10), *[1e9] * 4, *usual(3000), 999, *usual(5)]))
    weight, mean, m2 = in_view(stream)
    assert mean == pytest.approx(50, abs=1.5) and m2 / weight < 10
