"""The checker must see the smallest error, or the suite proves nothing."""

from tests.faults.checker import exactly_once, same_counts
from tests.faults.traffic import FEATURES, Traffic
from tests.support import Stream


def test_a_repeat_does_not_make_up_for_a_loss():
    assert exactly_once("keys", [2, 1], {1, 2}) == []
    assert exactly_once("keys", [1, 1], {1, 2}) == ["keys: 1 missing: [2]", "keys: 1 too many: [1]"]


def test_one_token_too_many_is_seen_though_the_totals_agree():
    traffic, stream = Traffic(1), Stream(FEATURES)
    stream.feed([value for _, value, _ in traffic.some(500)])
    assert same_counts("model", stream.models, traffic.counts) == []
    traffic.counts.update({("words", "w1", "red"): 1, ("words", "w2", "red"): -1})
    assert "2 counts differ" in same_counts("model", stream.models, traffic.counts)[0]
