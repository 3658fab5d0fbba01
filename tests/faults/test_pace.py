import pytest

from streamnb.service.poll_limit import PollLimit


def limit_under_a_backlog(seconds_per_record, commit):
    pace = PollLimit()
    for _ in range(30):
        pace.note(pace.limit, pace.limit * seconds_per_record, commit)
    return pace.limit


@pytest.mark.parametrize("commit", [0.01, 0.4, 1.2])
def test_slow_broker_does_not_keep_batches_small(commit):
    assert limit_under_a_backlog(1e-4, commit) == 8000


def test_costly_events_shrink_a_batch_to_under_a_second():
    assert 250 <= limit_under_a_backlog(2e-3, 0.01) <= 500


def test_one_stalled_commit_of_a_few_records_changes_nothing():
    pace = PollLimit()
    pace.note(10, 0.001, 8)
    assert pace.limit == PollLimit().limit


def test_batches_that_keep_failing_shrink_to_one_record_and_grow_again():
    pace = PollLimit()
    for _ in range(12):
        pace.failed(pace.limit)
    assert pace.limit == 1
    for _ in range(10):
        pace.note(pace.limit, 0.01, 0.01)
    assert pace.limit > 1000
