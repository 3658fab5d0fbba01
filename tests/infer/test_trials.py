"""What `init` decides by running the model. All samples are synthetic."""

import random
from datetime import datetime, timedelta

import pytest

from streamnb.infer.trial import Trial
from tests.infer.support import Inferred, rows_of, save


def desk(rng, i, label):
    return 2 * rng.randrange(8) + ((label == "ok") ^ (i % 9 == 0))


def moment(rng, i, label):
    """Fraud comes at night."""
    hour = rng.randrange(5) if label == "fraud" and i % 5 else rng.randrange(24)
    return datetime(2024, 3, 1) + timedelta(days=i // 20, hours=hour)


def drifting(n=1500, **makers):
    """The colour tells the label, but what it means turns round every 500 rows."""
    rows = rows_of(n, **makers)
    for i, row in enumerate(rows):
        row["colour"] = ["red", "blue"][(row["label"] == "ok") ^ (i // 500 % 2) ^ (i % 11 == 0)]
    return rows


def test_codes_that_look_like_amounts_become_categories(tmp_path):
    inferred = Inferred(save(tmp_path, rows_of(desk=desk)))
    assert inferred.features["desk"]["type"] == "category"


def test_a_column_of_mostly_zeros_is_a_number_if_its_size_tells(tmp_path):
    def refund(rng, i, label):
        return 0 if i % 5 < 3 else round(rng.gauss(50 if label == "ok" else 80, 10), 3)

    assert Inferred(save(tmp_path, rows_of(refund=refund))).features["refund"]["type"] == "number"


@pytest.mark.parametrize(
    ("suffix", "spell"),
    [
        ("jsonl", datetime.isoformat),
        ("jsonl", lambda at: int(at.timestamp()) * 10**6),
        ("csv", lambda at: f"{at:%d/%m/%Y %H:%M}"),
    ],
)
def test_a_time_whose_hour_tells_becomes_a_feature(tmp_path, suffix, spell):
    rows = rows_of(paid_at=lambda *given: spell(moment(*given)))
    inferred = Inferred(save(tmp_path, rows, suffix))
    assert inferred.features["paid_at"] == {"type": "time"}
    assert inferred.events["time"] == "paid_at"
    assert inferred.evaluate()["examples"] == 400


def test_a_time_that_late_labels_have_too_is_no_feature(tmp_path):
    events = rows_of(id=lambda r, i, _: f"c{i}", at=lambda *given: moment(*given).isoformat())
    labels = [{"id": e["id"], "at": e["at"], "label": e.pop("label")} for e in events]
    inferred = Inferred(save(tmp_path, events + labels))
    assert (list(inferred.features), inferred.evaluate()["examples"]) == (["signal"], 400)


def test_a_stream_that_drifts_gets_a_half_life_that_helps(tmp_path):
    inferred = Inferred(save(tmp_path, drifting()))
    forgetting = inferred.evaluate()["log_loss"]
    assert inferred.config.model.half_life in (30, 100)
    inferred.config.model.half_life = None
    assert forgetting < inferred.evaluate()["log_loss"]


def test_drift_is_sought_in_the_order_of_time(tmp_path):
    rows = drifting(at=lambda r, i, _: 1_700_000_000 + i)
    random.Random(0).shuffle(rows)
    assert Inferred(save(tmp_path, rows)).config.model.half_life in (30, 100)


@pytest.mark.parametrize(
    "key",
    [
        lambda row: 0,
        lambda row: row["label"],
        lambda row: (row["shop"], row["label"]),
        lambda row: row["signal"],
        lambda row: row["shop"],
    ],
    ids=["unsorted", "class", "class within groups", "number", "category"],
)
def test_a_steady_stream_gets_no_half_life_however_it_is_sorted(tmp_path, key):
    rows = rows_of(1500, shop=lambda r, *_: r.choice("abc"))
    for i, row in enumerate(rows):
        row["colour"] = ["red", "blue"][(row["label"] == "ok") ^ (row["shop"] == "b") ^ (i % 9 < 1)]
    assert Inferred(save(tmp_path, sorted(rows, key=key))).config.model.half_life is None


def test_a_wide_table_costs_no_more_trials_and_its_telling_column_gets_one(tmp_path, monkeypatch):
    widths, marks = [], Trial.marks
    monkeypatch.setattr(Trial, "marks", lambda *a: widths.append(len(a[1])) or marks(*a))
    noise = {f"x{n}": lambda r, *_: r.randrange(10) for n in range(60)}
    inferred = Inferred(save(tmp_path, rows_of(**noise, desk=desk)))
    assert (len(inferred.features), inferred.features["desk"]["type"]) == (62, "category")
    assert max(widths) == 20
    assert len(widths) <= 21
