"""`train` learns what `run` would: in the order of time, of the file, or of chance."""

import json

import pytest

from streamnb.state.store import Store
from tests.model.streams import NOON, plain
from tests.service.common import FEATURES, PROBE, examples, split
from tests.support import Stream, write_config


@pytest.fixture
def trained(command, tmp_path):
    def trained(rows, *options, **sections):
        path = tmp_path / "rows.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        config = write_config(tmp_path, FEATURES, **sections)
        code, out, trained.log = command("train", path, "-c", config, *options)
        assert out == ""
        return None if code else Store(tmp_path / "state/test").newest()[1].model()

    return trained


def assert_counts_as_run(model, rows, /, **sections):
    stream = Stream(FEATURES, **sections)
    stream.feed(rows)
    assert model.class_weights() == pytest.approx(stream.model.class_weights(), rel=1e-9)
    assert Stream(FEATURES, model).scores(PROBE) == pytest.approx(stream.scores(PROBE), abs=1e-9)


def test_a_sorted_file_still_trains_the_refinement_and_always_alike(trained):
    rows = [e | {"label": "ab"[e["paid"] ^ (e["amount"] > 15)]} for e in examples(3000)]
    rows = [*sorted(rows, key=lambda event: event["label"]), PROBE, {"amount": "much"}]
    model = trained(rows)
    assert model.refined and "line 3002: wrong_type" in trained.log
    assert plain(trained(rows, "--fresh").state()) == plain(model.state())
    assert_counts_as_run(model, rows)


def test_it_goes_on_from_the_newest_snapshot(trained):
    trained(examples(10))
    assert trained(examples(5)).examples == 15


@pytest.mark.parametrize("half_life", [2, 100, "1h"])
def test_forgetting_goes_by_the_order_of_the_file(trained, half_life):
    rows = [event | {"at": NOON + 60 * n} for n, event in enumerate(examples(600))]
    for row in rows:
        del row["amount"]  # which values are strays depends on order
    sections = {"events": {"time": "at"}, "model": {"half_life": half_life}}
    assert_counts_as_run(trained(rows, **sections), rows, **sections)


@pytest.mark.parametrize("default", [{}, {"default": "other"}], ids=str)
def test_with_a_window_each_id_is_learned_once_under_its_final_label(trained, default):
    truth = examples(200)
    events, labels = split(truth)
    rows = [*(label | {"label": "mistake"} for label in labels[:50]), *events, *labels[:150]]
    rows += [{"id": "e0", "undo": True}, {"id": "lost", "label": "fraud"}]
    model = trained(rows, events={"retract": "undo"}, labels={"window": "1h"} | default)
    silent = [e | {"label": default.get("default")} for e in truth[150:]]
    assert_counts_as_run(model, truth[1:150] + silent)
    assert f"line {len(rows)}: unmatched_label" in trained.log


def test_a_file_without_labels_is_an_error_that_names_the_field(trained):
    assert trained([PROBE]) is None
    assert "label in the field 'label'" in trained.log
