"""Accuracy and calibration on the public data sets, with default settings unless stated."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from tests import protocols
from tests.datasets import TABLES
from tests.protocols import engine_for, events_of, marks, prequential

FLOORS = {
    "sms": 0.983,
    "banking77": 0.832,
    "clinc150": 0.892,
    "adult": 0.854,
    "elec2": 0.82,
    "weather": 0.787,
    "mammography": 0.983,
    "telco": 0.788,
    "letter": 0.91,
    "magic": 0.855,
    "krk": 0.58,
    "agrawal": 0.967,
    "outdoor": 0.9,
}


@pytest.mark.parametrize(("name", "floor"), FLOORS.items())
def test_accuracy_and_calibration(name, floor):
    refined, plain = prequential(name), prequential(name, refine=False)
    assert refined.accuracy >= floor
    assert refined.log_loss < plain.log_loss
    assert refined.calibration_error <= (0.04 if name == "elec2" else 0.03)


def test_the_mean_over_the_ten_tables():
    assert np.mean([prequential(load.__name__).accuracy for load in TABLES]) >= 0.85


@pytest.mark.parametrize(
    ("name", "half_life", "floor"),
    [
        ("sms", None, 0.98),
        ("banking77", None, 0.76),
        ("adult", None, 0.83),
        ("elec2", None, 0.73),
        ("elec2", 50, 0.84),
        ("elec2", 10, 0.90),
    ],
)
def test_naive_bayes_alone(name, half_life, floor):
    assert prequential(name, half_life=half_life, refine=False).accuracy >= floor


def test_the_blend_also_gains_under_forgetting():
    assert prequential("elec2", half_life=10).accuracy > 0.93


@pytest.mark.parametrize("name", ["sms", "banking77", "adult", "elec2"])
def test_tempering_costs_at_most_two_percent_of_log_loss(name):
    raw = prequential(name, refine=False, calibrate=False)
    assert prequential(name, refine=False).log_loss <= 1.02 * raw.log_loss


def test_banking77_after_train():
    tested = protocols.banking77_after_train()
    assert tested.accuracy >= 0.91 and tested.routable(0.95) >= 0.91
    assert prequential("banking77").log_loss <= 0.78


def test_mammography_ranks_its_rare_class():
    found = prequential("mammography")
    positive = np.array([event["label"] == "'1'" for event in events_of("mammography")])
    chances = np.where(found.right == positive, found.confidences, 1 - found.confidences)
    assert average_precision_score(positive, np.nan_to_num(chances)) >= 0.58


def test_classes_that_come_late_or_swap_their_meaning():
    assert np.mean([protocols.late_classes(seed) for seed in range(2)]) >= 0.65
    assert np.mean([protocols.swapped_classes(seed) for seed in range(2)]) >= 0.65


@pytest.mark.parametrize("name", ["sms", "mammography", "telco"])
@pytest.mark.parametrize(("descending", "chunk"), [(False, None), (True, None), (False, 2000)])
def test_a_sorted_file_is_no_worse_than_for_naive_bayes(name, descending, chunk):
    plain = protocols.after_sorted(name, descending, chunk, refine=False)
    assert protocols.after_sorted(name, descending, chunk).accuracy >= plain.accuracy - 0.01


def test_a_run_of_wrong_labels_does_not_wreck_the_blend():
    events, other = events_of("sms"), {"ham": "spam", "spam": "ham"}
    wrong = [event | {"label": other[event["label"]]} for event in events[3000:3010]]
    marks(engine := engine_for("sms"), [*events[:3000], *wrong])
    assert marks(protocols.frozen(engine), events[4000:]).accuracy >= 0.98


def test_a_sorted_file_does_not_miscalibrate():
    assert protocols.after_sorted("banking77", descending=True).calibration_error < 0.05


@pytest.mark.parametrize("name", ["sms", "telco"])
@pytest.mark.parametrize("position", [3, None], ids=["early", "last"])
def test_no_one_record_costs_a_point(name, position):
    for record in protocols.spoilers(name)[:2]:
        assert protocols.cost_of(name, record, position) <= 0.01


@pytest.mark.parametrize("name", ["adult", "elec2", "weather"])
@pytest.mark.parametrize(("position", "times"), [(0, 1), (6000, 1), (6000, 3)], ids=str)
def test_a_record_that_is_wild_in_every_number_costs_under_a_point(name, position, times):
    learned, tests = protocols.held_out(name)

    def accuracy_with(records):
        marks(engine := engine_for(name), [*learned[:position], *records, *learned[position:6000]])
        return marks(protocols.frozen(engine), tests[:6000]).accuracy

    clean = accuracy_with([])
    for record in protocols.wild_in_every_number(name)[1:5]:
        assert accuracy_with([record] * times) >= clean - 0.01


@pytest.mark.parametrize("young", [3, 10])
def test_a_wild_number_in_a_young_class_leaves_the_other_classes_alone(young):
    learned, tests = protocols.held_out("elec2")
    rare = [event | {"label": "rare"} for event in learned[:young]]
    marks(engine := engine_for("elec2"), [*rare, *learned[young:6000]])
    before = marks(protocols.frozen(engine), tests).accuracy
    marks(engine, [rare[0] | {"nswprice": 9999}])
    assert marks(protocols.frozen(engine), tests).accuracy >= before - 0.01


def test_a_model_that_has_counted_absurd_prices_recovers():
    events, start = list(events_of("elec2")), 5000
    events[start : start + 8] = [each | {"nswprice": 9999} for each in events[start : start + 8]]
    features = {
        name: {"type": "number", "outliers": "keep"} for name in events[0] if name != "label"
    }
    spoilt = marks(engine_for("elec2", features), events).right[2 * start :].mean()
    assert spoilt >= prequential("elec2").right[2 * start :].mean() - 0.01


def test_four_workers_do_as_well_as_one():
    [alone] = protocols.with_workers("banking77", 1, 250)
    assert np.mean(protocols.with_workers("banking77", 4, 250)) >= alone - 0.005


def test_banking77_loses_under_a_point_at_half_its_vocabulary():
    whole = engine_for("banking77", model={"refine": False})
    accuracy = marks(whole, events_of("banking77")).accuracy
    half = whole.model.sizes()["text"].values // 2
    features = {"text": {"type": "text", "max_values": half}}
    halved = engine_for("banking77", features, model={"refine": False})
    assert marks(halved, events_of("banking77")).accuracy > accuracy - 0.01
    assert halved.model.sizes()["text"].values <= half
