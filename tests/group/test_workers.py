"""Workers that each learn their own lessons first end up alike."""

import pytest

from streamnb.errors import Fatal
from streamnb.service.log import rollback
from tests.group.harness import NOW
from tests.service.common import FEATURES, PROBE, examples, split
from tests.support import Stream

HOUR = 3600
RETRACT = {"retract": "undo"}


def pair(group_of, **sections):
    """Two workers, `a` with partition 0 and `b` with partition 1."""
    group = group_of(FEATURES, 2, **sections)
    group.start("a")
    group.start("b")
    group.settle()
    return group


def test_labels_retracted_during_another_workers_batch_weigh_the_same_on_both(group_of):
    group = pair(group_of, model={"half_life": 1000}, labels={"window": "1h"}, events=RETRACT)
    wrong = [PROBE | {"id": n, "label": "wrong"} for n in range(101)]
    group.send(wrong)
    group.step("a")
    group.send(examples(1000), partition=1)
    group.step("b")
    group.settle()
    group.send([{"id": n, "undo": True} for n in range(100)])
    group.send(examples(1000, 1), partition=1)
    group.settle()
    one, other = group.model("a").class_weights(), group.model("b").class_weights()
    assert one == pytest.approx(other, rel=1e-9)
    assert 2**-2.2 < one["wrong"] < 2**-1  # of the one that is left


def test_a_stray_is_left_out_and_taken_back_alike_by_all(group_of):
    group = pair(group_of, labels={"window": "1h"}, events=RETRACT)
    usual, clean = examples(300), Stream(FEATURES)
    clean.feed(usual)
    group.send(usual)
    group.settle()
    group.send([{"id": "odd", "amount": 1e9, "label": "fraud"}], partition=1)
    group.settle()
    models = group.model("a"), group.model("b"), group.replayed()
    assert all(model.summary("amount").means.max() < 30 for model in models)
    group.send([{"id": "odd", "undo": True}])
    group.settle()
    for model in group.model("a"), group.model("b"), group.replayed():
        assert Stream(FEATURES, model).scores(PROBE) == pytest.approx(clean.scores(PROBE), abs=1e-9)


def test_the_first_spelling_in_the_log_holds_for_both(group_of):
    group = pair(group_of)
    group.send([PROBE | {"label": "Spam"}], partition=0)
    group.send([PROBE | {"label": "SPAM"}], partition=1)
    group.settle()
    [spelling] = group.replayed().class_weights()
    assert group.model("a").class_weights() == group.model("b").class_weights() == {spelling: 2}


def test_aliases_merge_what_is_stored_pending_and_to_come_in_a_rolling_deploy(group_of):
    group, truth = pair(group_of, labels={"window": "1h"}), examples(300)
    events, labels = split(truth)
    group.send([*events, *labels[:100], *(each | {"label": "fraud"} for each in labels[100:200])])
    group.settle()
    group.sections["model"] = {"aliases": {"Fraud": "risk", "billing": "risk"}}
    group.crash("a")
    group.start("a")
    with pytest.raises(Fatal, match="same config"):
        group.settle()
    group.crash("b")
    group.start("b")
    group.send(labels[100:])
    group.settle()

    direct = Stream(FEATURES)
    direct.feed([e if e["label"] == "other" else e | {"label": "risk"} for e in truth])
    for model in group.model("a"), group.model("b"), group.replayed():
        assert Stream(FEATURES, model).scores(PROBE) == pytest.approx(
            direct.scores(PROBE), abs=1e-9
        )


def merged_since_a_snapshot(group_of):
    """A group that has gone on to merge two classes and drop a feature, and the old snapshot."""
    group = group_of({"body": "text", "size": "number"})
    group.start()
    group.send([{"body": label, "size": 1, "label": label} for label in "aab"])
    group.settle()
    snapshot, old = group.worker().replica.snapshot(), group.sections
    group.crash()
    group.sections = old | {"features": {"body": "text"}, "model": {"aliases": {"b": "a"}}}
    group.start()
    group.settle()
    assert group.model().class_weights() == {"a": 3}
    group.sections = old
    return group, snapshot


def test_a_restore_brings_back_the_config_that_it_is_given(group_of):
    group, snapshot = merged_since_a_snapshot(group_of)
    group.crash()
    rollback.restore(group.connect(), snapshot)
    group.start()
    for model in group.model(), group.replayed():
        assert model.class_weights() == {"a": 2, "b": 1}
        assert model.summary("size")[0].tolist() == [2, 1]


def test_a_restore_is_refused_while_workers_run_with_another_config(group_of):
    group, snapshot = merged_since_a_snapshot(group_of)
    with pytest.raises(Fatal, match="stop them all first"):
        rollback.restore(group.connect(), snapshot)
    group.settle()
    assert group.replayed().class_weights() == {"a": 3}


def test_a_restore_brings_back_the_refinement(group_of):
    group = pair(group_of)
    good = [e | {"label": "ab"[e["paid"] ^ (e["amount"] > 15)]} for e in examples(1000)]
    group.send([*good, PROBE], at=NOW - HOUR)
    group.settle()
    snapshot = group.worker().replica.snapshot()
    group.send([each | {"label": "ab"[each["label"] == "a"]} for each in good])
    group.settle()
    rollback.restore(group.connect(), snapshot)
    group.settle()
    group.send([PROBE], partition=0)
    group.send([PROBE], partition=1)
    group.settle()
    before, *after = (each | {"source": None} for each in group.predictions())
    assert before["model"]["refined"] and after == [before, before]
