"""Exports that flatter an evaluation. Each folder has a config and a synthetic input."""

import json
import random
from pathlib import Path

import pytest

from streamnb.cli.evaluate import evaluate as command
from streamnb.evaluation.wording import warnings
from tests.evaluation.support import evaluate, synthetic


def result_of(case, capsys, **options):
    folder = Path(__file__).parent / case
    command([folder / "input.csv"], [folder / "streamnb.toml"], as_json=True, **options)
    return json.loads(capsys.readouterr().out)


def test_sorted_within_groups(capsys):
    (warning,) = warnings(result_of("sorted-within-groups", capsys))
    assert "sorted by class" in warning and "--shuffle" in warning
    assert "half_life" not in warning
    shuffled = result_of("sorted-within-groups", capsys, shuffle=True)
    assert (shuffled["examples"], list(warnings(shuffled))) == (480, [])


def in_groups(size, labels, reverse=False):
    events = synthetic(1200, labels)
    return sorted(events, key=lambda event: (event["id"] // size, event["label"]), reverse=reverse)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("size", "labels"), [(1200, "ab"), (100, "ab"), (1200, "abcde"), (100, "abcde"), (15, "abc")]
)
def test_any_sorting_by_class_is_noticed(size, labels, reverse):
    assert evaluate(in_groups(size, labels, reverse))["sorted_by_class"]


def test_short_runs_of_two_classes_may_be_either():
    (warning,) = warnings(evaluate(in_groups(20, "ab")))
    assert "--shuffle" in warning and "half_life" in warning


@pytest.mark.parametrize("staying", [0, 0.8])
def test_labels_that_drift_or_take_turns_are_not_sorted(staying):
    rng, events, k = random.Random(0), [], 0
    for _ in range(1000):
        k = (k + 1) % 3 if not staying else k if rng.random() < staying else rng.randrange(3)
        events.append({"x": rng.random(), "label": "abc"[k]})
    assert not evaluate(events)["sorted_by_class"]


def test_runs_in_time_order_are_drift():
    events = [event | {"at": 1.7e9 + k} for k, event in enumerate(in_groups(100, "ab"))]
    (warning,) = warnings(evaluate(events, events={"time": "at"}))
    assert "half_life" in warning and "--shuffle" not in warning


@pytest.mark.parametrize("shuffle", [False, True])
def test_repeated_ids(shuffle, capsys):
    result = result_of("repeated-ids", capsys, shuffle=shuffle)
    assert (result["examples"], result["repeats"]) == (120, 120)
    assert result["accuracy"] == pytest.approx(1 / 3, abs=0.1)
    assert any("Left out 120 rows" in warning for warning in warnings(result))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("labels", [{}, {"window": "1m"}])
@pytest.mark.parametrize("edit", [{}, {"text": "edited since"}])
def test_exports_that_overlap_give_the_figures_of_one(edit, labels, shuffle):
    events = [event | {"at": 1.7e9 + event["id"]} for event in synthetic()]
    again = [event | edit | {"id": str(event["id"])} for event in events[100:400]]
    options = {"shuffle": shuffle, "labels": labels, "events": {"time": "at"}}
    result = evaluate(events[:400] + again + events[400:], **options)
    once = evaluate(events, **options)
    for key in "examples", "confusion", "log_loss":
        assert result[key] == once[key]


def test_only_a_tested_row_makes_its_id_a_repeat():
    first, second = synthetic(2)
    without_id = {"x": 1, "label": "common"}
    rows = [first | {"label": None}, first, second | {"x": "bad"}, second, without_id, without_id]
    result = evaluate(rows)
    assert (result["examples"], result["repeats"]) == (4, 0)
