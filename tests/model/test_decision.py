"""The decision comes from the blend while that does better, and `log_scores` never does."""

import math
import random

import numpy as np
import pytest

from streamnb.state.snapshot import Snapshot
from tests.model.streams import plain, published
from tests.protocols import engine_for, marks
from tests.support import Stream, config_of

EVERYTHING = {"predict_labelled": True, "top_k": 0}
FEATURES = {
    "text": "text",
    "pairs": {"type": "text", "field": "text", "ngrams": 2},
    "tags": "counts",
    "shop": "category",
    "x": "number",
    "paid": "binary",
    "flags": "binary",
    "bits": "bits",
    "at": "time",
}


def mixed(n, seed=0):
    """Every type, and a label that hangs on two features together."""
    draw, events = random.Random(seed), []
    for number in range(n):
        paid, shop = draw.random() < 0.5, draw.randrange(4)
        label = "abc"[(paid ^ (shop < 2)) if draw.random() < 0.9 else 2]
        words = [draw.choice([f"{label}word", f"other{draw.randrange(300)}"]) for _ in range(3)]
        events.append(
            {
                "text": " ".join(words[: draw.randint(0, 3)] + ["filler"] * draw.randint(1, 2)),
                "tags": {f"t{draw.randrange(9)}": draw.choice([1, 2.5])},
                "shop": shop,
                "x": draw.gauss(0, 1),
                "paid": paid,
                "flags": [draw.randrange(2) for _ in range(3)],
                "bits": "0110",
                "at": 1_700_000_000 + 1000 * number,
                "weight": draw.choice([1, 1, 0.5, 4]),
                "label": label if draw.random() < 0.8 else None,
            }
        )
    return events


def sections_of(**model):
    return {"events": {"weight": "weight", "time": "at"}, "output": EVERYTHING, "model": model}


def test_the_steps_of_a_hundred_features_do_not_overshoot():
    """Synthetic: mostly zeros, from five hidden causes. Steps fit for one text lose 0.45."""
    draw = np.random.default_rng(0)
    causes = draw.normal(size=(1500, 5))
    levels = causes @ draw.normal(size=(5, 100)) + draw.normal(size=(1500, 100))
    rows = np.maximum(levels - 2, 0).round(2).tolist()
    labels = (causes[:, 0] + causes[:, 1] / 2 + 0.3 * draw.normal(size=1500) > 0).tolist()
    names = [f"x{n}" for n in range(100)]
    events = [
        dict(zip(names, row, strict=True), label=label)
        for row, label in zip(rows, labels, strict=True)
    ]
    assert marks(engine_for("wide", dict.fromkeys(names, "number")), events).log_loss < 0.41


def test_it_decides_once_it_has_done_better_and_leaves_log_scores_alone():
    refined = Stream(FEATURES, **sections_of()).feed(mixed(800))
    unrefined = Stream(FEATURES, **sections_of(refine=False)).feed(mixed(800))
    assert [p["log_scores"] for p in refined] == [p["log_scores"] for p in unrefined]
    assert refined[-1]["model"]["refined"]
    assert refined[:8] == unrefined[:8]
    assert not any(p["model"]["refined"] for p in unrefined)
    for p in refined[5:]:
        assert list(p["log_scores"]) == list(p["probabilities"])
        assert list(p["probabilities"].values()) == sorted(p["probabilities"].values())[::-1]
        assert p["prediction"] == next(iter(p["probabilities"]))


@pytest.mark.parametrize(
    ("kind", "no", "yes"),
    [
        ("text", "not good", "good not"),
        ("counts", {"a": 1, "b": 1}, {"a": 9, "b": 9}),
        ("number", 0.5, 4.0),
        ("binary", [0, 1], [1, 0]),
        ("bits", "0001", "0111"),
        ("time", 0, 40_000),
    ],
)
def test_copies_of_one_feature_count_once(kind, no, yes):
    """Naive Bayes could only temper them all, and with them the one that is news."""
    draw, features = random.Random(0), {f"copy{n}": {"type": kind, "field": "f"} for n in range(6)}
    events = []
    for _ in range(1500):
        label = draw.random() < 0.5
        value = yes if label ^ (draw.random() < 0.3) else no
        events.append({"f": value, "news": label ^ (draw.random() < 0.1), "label": label})
    predictions = Stream(features | {"news": "binary"}, output=EVERYTHING).feed(events)[-500:]
    assert sum(p["prediction"] == p["label"] for p in predictions) > 0.86 * 500


SETUPS = {
    "defaults": {},
    "little memory": {"model": {"max_memory": "1MiB"}},
    "forgetting": {"model": {"half_life": 4}},
    "forgetting in time": {"model": {"half_life": "3d"}},
    "explained": {"output": EVERYTHING | {"explain": 3, "target_precision": 0.8}},
}


@pytest.mark.parametrize("setup", SETUPS)
def test_neither_batching_nor_a_snapshot_changes_a_bit(setup):
    events, sections = mixed(900), sections_of() | SETUPS[setup]
    whole, first = Stream(FEATURES, **sections), Stream(FEATURES, **sections)
    expected, _ = published(whole, events, len(events))
    predictions, _ = published(first, events[:500], 7)
    stored = Snapshot.decode(b"".join(first.snapshot().encode()))
    second = Stream(FEATURES, stored.model(), **sections)
    predictions += published(second, events[500:], 150, first_line=500)[0]
    assert predictions == expected
    assert plain(second.model.state()) == plain(whole.model.state())


def test_it_keeps_within_its_share_of_max_memory():
    stream = Stream(FEATURES, **sections_of(max_memory="1MiB"))
    assert stream.feed(mixed(3000))[-1]["model"]["refined"]
    assert 0.03 < stream.model.refinement_size().bytes / 2**20 <= 1 / 9


@pytest.mark.parametrize("half_life", [None, 300])
def test_an_explanation_adds_up_to_the_log_odds_of_the_decision(half_life):
    sections = sections_of(half_life=half_life) | {"output": EVERYTHING | {"explain": 1000}}
    refined = [p for p in Stream(FEATURES, **sections).feed(mixed(900)) if p["model"]["refined"]]
    assert len(refined) > 300
    for p in refined:
        best, second, *_ = p["probabilities"].values()
        weights = [term["weight"] for term in p["explanation"]]
        assert sum(weights) + p["prior_weight"] == pytest.approx(math.log(best / second), abs=1e-9)
        assert abs(p["prior_weight"]) < 4
        assert list(map(abs, weights)) == sorted(map(abs, weights), reverse=True)
    telling = [p for p in refined if f"{p['prediction']}word" in str(p["explanation"])]
    leading = [f"{p['prediction']}word" in str(p["explanation"][:2]) for p in telling]
    assert sum(leading) > 0.8 * len(telling)


def test_a_row_with_too_many_entries_to_watch_every_class_is_explained_alike():
    stream = Stream({"text": "text"}, output={"explain": 2})
    stream.feed([{"text": f"w{n % 40} common", "label": n % 40} for n in range(400)])
    long = stream.predict({"text": "w7 w7 w9 " + "unheard " * 7000})
    assert [term["value"] for term in long["explanation"]] == ["w7", "w9"]
    assert long["explanation"][0]["weight"] > 0 > long["explanation"][1]["weight"]


def test_a_huge_weight_moves_the_linear_model_by_a_bounded_step():
    """Its own class is left to the counts and the prior, which do as the weight says."""
    stream = Stream(FEATURES, **sections_of())
    stream.feed(mixed(1500))
    before = stream.model.state()["decision"]["linear"]["sums"]
    stream.feed([mixed(1, seed=9)[0] | {"label": "c", "weight": 1e15}])
    after = stream.model.state()["decision"]["linear"]["sums"]
    assert np.abs(after[: len(before)] - before).max() < 20


LATE = {"events": {"retract": "undo"}, "labels": {"window": "1h"}}


def test_retracting_the_latest_examples_restores_the_linear_model_and_the_blend():
    stream, events = Stream(FEATURES, **LATE), mixed(100)
    stream.feed(events[:50])
    before = stream.model.state()["decision"]
    stream.feed([event | {"id": n, "label": "a"} for n, event in enumerate(events[50:])])
    stream.feed([{"id": n, "undo": True} for n in range(50)])
    after, rows = stream.model.state()["decision"], len(before["linear"]["keys"])
    assert after["linear"]["sums"][:rows] == pytest.approx(before["linear"]["sums"], abs=1e-4)
    assert not after["linear"]["keys"][rows:].any()
    for view, (weight, square) in before["blend"]["views"].items():
        assert after["blend"]["views"][view] == pytest.approx([weight, square], abs=1e-3)
    assert after["forest"]["nodes"][:, 0, -1].tolist() == [stream.model.examples] * 16


@pytest.mark.parametrize("later", [0, 3000], ids=["remembered", "beyond the horizon"])
def test_nothing_of_a_retracted_example_is_stored(later):
    features = {"text": "text", "x": "number", "shop": "category"}
    stream, own = Stream(features, **LATE), {"text": "zebediah", "x": 1234.5677, "shop": "Zeb's"}
    stream.feed(mixed(300))
    known = stream.model.state()["decision"]["linear"]["keys"]
    stream.feed([own | {"id": 1, "label": "a"}])
    added = np.setdiff1d(stream.model.state()["decision"]["linear"]["keys"], known)
    stream.feed(mixed(later, seed=1))
    assert np.float32(own["x"]) in stream.model.state()["decision"]["forest"]["values"]
    stream.feed([{"id": 1, "undo": True}])
    state = stream.model.state()["decision"]
    control = Stream(features, **LATE)
    control.feed([*mixed(300), *mixed(later, seed=1)])
    only_its = np.setdiff1d(added, control.model.state()["decision"]["linear"]["keys"])
    assert len(only_its) > 8 and not np.isin(only_its, state["linear"]["keys"]).any()
    assert np.float32(own["x"]) not in state["forest"]["values"]
    assert np.float32(own["x"]) not in state["forest"]["nodes"].view(np.float32)


def test_a_smaller_budget_holds_from_the_start():
    stream = Stream(FEATURES, **sections_of())
    stream.feed(mixed(3000))
    stream.change_config(config_of(FEATURES, **sections_of(max_memory="1MiB")))
    assert stream.model.refinement_size().bytes <= 2**20 / 9
    assert stream.feed(mixed(50))[-1]["model"]["refined"]


@pytest.mark.parametrize("features", [{"text": "text"}, FEATURES | {"y": "number"}], ids=len)
def test_it_goes_on_when_features_come_and_go(features):
    stream, events = Stream(FEATURES, **sections_of()), mixed(1500)
    stream.feed(events[:1000])
    stream.change_config(config_of(features, **sections_of()))
    fresh = Stream(features, **sections_of())
    fresh.feed(events[:1000])
    kept, anew = (
        [p["prediction"] == p.get("label") for p in each.feed(events[1000:])]
        for each in (stream, fresh)
    )
    assert np.mean(kept) > np.mean(anew) - 0.03


def test_late_labels_teach_it_as_much():
    events = [event | {"id": n} for n, event in enumerate(mixed(1500)) if event["label"]]
    rows = []
    for start in range(0, len(events), 50):
        rows += [event | {"label": None} for event in events[start : start + 50]]
        rows += [{"id": e["id"], "label": e["label"]} for e in events[start : start + 50]]
    late, prompt = Stream(FEATURES, labels={"window": "1h"}), Stream(FEATURES)
    late.feed(rows)
    prompt.feed(events)
    assert plain(late.model.state()["decision"]) == plain(prompt.model.state()["decision"])
