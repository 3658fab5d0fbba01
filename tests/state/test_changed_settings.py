"""Which changes to the config a stored model survives."""

import pytest

from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.state.snapshot import Snapshot
from tests.support import Stream, config_of

BEFORE = {"t": "text", "x": "number"}
OLD = [{"t": "red", "x": 1, "label": "a"}, {"t": "blue sky", "x": 4, "label": "b"}]
NEW = [{"t": "red", "x": 2, "c": "uk", "label": "a"}, {"t": "sea", "c": "fr", "label": "c"}]


def continued(features, **sections):
    stream = Stream(BEFORE)
    stream.feed(OLD)
    snapshot = Snapshot.decode(b"".join(stream.snapshot().encode()))
    model = snapshot.model(Settings.of(config_of(features, **sections)))
    return Stream(features, model, **sections)


@pytest.mark.parametrize(
    "features",
    [
        BEFORE | {"t": {"type": "text", "alpha": 2}},
        BEFORE | {"x": {"type": "number", "shrinkage": 5}},
        BEFORE | {"c": "category"},
        {"t": "text"},
    ],
    ids=["alpha", "shrinkage", "a feature added", "a feature removed"],
)
def test_the_model_is_as_if_it_had_always_had_the_new_settings(features):
    probe = {"t": "red sky", "x": 2, "c": "uk"}
    (actual,) = continued(features).feed([*NEW, probe])
    (expected,) = Stream(features).feed([*OLD, *NEW, probe])
    assert actual["log_scores"] == expected["log_scores"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t": "category"}, "'t' was learned with type = 'text', but the config now says 'cat"),
        ({"x": "text"}, "'x' was learned with type = 'number'"),
        ({"t": {"type": "text", "ngrams": 2}}, "'t' was learned with ngrams = 1"),
        ({"t": {"type": "text", "case_sensitive": True}}, "'t' was learned with case_sensitive"),
        ({"x": {"type": "number", "transform": "log"}}, "'x' was learned with transform"),
    ],
)
def test_a_feature_whose_counts_would_be_misread_is_refused_by_name(change, message):
    with pytest.raises(Fatal, match=f"{message}.*Change it back.*--fresh"):
        continued(BEFORE | change)


def test_a_change_in_how_labels_compare_is_refused():
    with pytest.raises(Fatal, match=r"model\.case_sensitive has changed"):
        continued(BEFORE, model={"case_sensitive": True})
