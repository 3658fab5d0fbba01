"""No order of labels spoils the decision. The benchmarks run every case in every setting."""

import pytest

from tests import hazards
from tests.datasets import FEATURES
from tests.protocols import engine_for, frozen, held_out, marks

SETTINGS = pytest.mark.parametrize(
    "desk", [{}, {"workers": 4, "late": True}], ids=["prompt", "late to four workers"]
)


@pytest.mark.parametrize("name", ["letter", "banking77", "adult"])
def test_days_that_are_sorted_by_class_teach_as_well(name):
    assert hazards.sorted_days_loss(name) <= 0.02


def test_the_target_precision_holds_through_sorted_days():
    assert hazards.precision_after_sorted_days() >= 0.945


def test_a_wholly_sorted_file():
    assert hazards.banking77_wholly_sorted() >= 0.895


@pytest.mark.parametrize("name", ["magic", "adult", "weather"])
def test_so_does_one_of_two_classes(name):
    assert hazards.wholly_sorted_loss(name) <= 0.035


@pytest.mark.parametrize("name", ["sms", "mammography"])
def test_a_rare_class_that_comes_last_keeps_its_probabilities(name):
    learned, tests = held_out(name)
    engines = engine_for(name), engine_for(name)
    marks(engines[0], learned[:4000])
    marks(engines[1], hazards.in_sorted_days(learned[:4000], 4000))
    shuffled, ordered = (marks(frozen(engine), tests).log_loss for engine in engines)
    assert ordered <= 1.3 * shuffled


@pytest.mark.parametrize("name", ["magic", "adult"])
@pytest.mark.parametrize("day", [1000, 4000], ids=["four days", "one"])
@pytest.mark.parametrize("step", [1, -1], ids=["rare class last", "first"])
def test_sorted_labels_meet_the_target_precision_and_answer_most(name, day, step):
    (learned, tests), engine = held_out(name), engine_for(name, output={"target_precision": 0.9})
    marks(engine, hazards.in_sorted_days(learned[:4000], day)[::step])
    tested = marks(frozen(engine), tests)
    assert tested.right[tested.answered].mean() >= 0.885
    assert tested.answered.mean() > 0.6


def test_a_long_first_run_of_one_class_earns_the_blend_nothing():
    desk, payments = hazards.Desk(hazards.PAYMENT), hazards.payments(500, 0, seed=0)
    desk.teach([*payments, payments[0] | {"label": "fraud"}, payments[1]])
    assert not desk.ask(payments[:1])[0]["model"]["refined"]


@SETTINGS
@pytest.mark.parametrize("run", [30, 3000])
def test_an_interaction_is_learned_from_labels_in_runs(run, desk):
    assert hazards.xor_in_runs(run, **desk) >= 0.99


def test_the_prior_follows_a_fall_in_the_rate():
    assert hazards.errors_after_a_seed(True) <= 1.45 * hazards.errors_after_a_seed(False)


def test_a_very_rare_class_keeps_its_recall_in_any_order():
    shuffled, first = (hazards.daily_recalls(order, days=4, day=20_000) for order in (False, True))
    assert max(shuffled) <= 1.8 * min(shuffled)
    assert sum(first) >= 0.9 * sum(shuffled)
    assert min(first) >= 0.8 * min(shuffled) > 0.2  # of a dozen examples, so it varies


@SETTINGS
@pytest.mark.parametrize(("wrong", "recall"), [(20, 0.88), (50, 0.83)])
def test_a_run_of_wrong_labels_is_doubted(wrong, recall, desk):
    assert hazards.spam_recall_after_wrong_labels(wrong, **desk) >= recall


@pytest.mark.parametrize(
    ("name", "between", "workers"), [("sms", 0, 4), ("banking77", 2500, 1), ("letter", 0, 1)]
)
def test_wrong_labels_that_are_retracted_cost_under_a_point(name, between, workers):
    assert hazards.retracted_loss(name, between=between, workers=workers) <= 0.01


@pytest.mark.parametrize("name", ["magic", "letter"])
def test_so_do_the_first_labels_of_all_but_for_a_few_points(name):
    assert hazards.retracted_loss(name, wrong=100, between=600, most=700) <= 0.03


@SETTINGS
def test_probabilities_hold_for_the_weighted_stream(desk):
    assert 1 / 1.5 < hazards.downsampled_ratio(**desk) < 1.5


@pytest.mark.parametrize("weight", [1e3, 1e6])
def test_one_heavy_example_does_not_switch_the_blend_off(weight):
    learned, tests = held_out("letter")
    events = learned[:3000]
    events[2700] = events[2700] | {"w": weight}
    desk = hazards.Desk(FEATURES["letter"], events={"weight": "w"})
    desk.teach(events)
    assert desk.accuracy(tests[:1000]) > 0.84
