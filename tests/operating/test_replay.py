"""`replay`, on the in-memory broker."""

import pytest

from streamnb.errors import Fatal, Transient
from streamnb.operations import replaying
from tests.kafka.memory.producers import MemoryTransactor

FEATURES = {"amount": "number"}
WRONG = [b'{"id": %d, "amount": "many"}' % n for n in range(10)]


def replay(group, *reasons):
    return replaying.replay(group.broker.connect(group.config), group.config, reasons)


def refused(group_of, values, partitions=1, **parts):
    group = group_of(FEATURES, partitions)
    group.broker.produce(group.input, values, **parts)
    group.start()
    group.settle()
    return group


def sent_back(group, after):
    return [record.value for record in group.broker.records(group.input)[after:]]


def test_a_record_returns_whole_to_its_partition(group_of):
    headers = [("trace", b"\xff"), ("empty", None), ("trace", b"again")]
    group = refused(group_of, [b"\0\xfe"], 3, partition=2, keys=[b"\x80"], headers=[headers])
    assert replay(group).sent.total() == 1
    first, second = group.broker.records(group.input, 2)
    assert (second.key, second.value, second.headers) == (first.key, first.value, headers)


def test_reasons_are_replayed_apart_and_none_twice(group_of):
    group = refused(group_of, [b"{", WRONG[0], b"[", WRONG[1]])
    assert replay(group, "wrong_type").sent == {"wrong_type": 2}
    assert replay(group, "wrong_type") == replaying.Replayed(earlier=2)
    assert replay(group).sent == {"invalid_json": 2}
    assert replay(group) == replaying.Replayed(earlier=4)
    assert sent_back(group, 4) == [*WRONG[:2], b"{", b"["]


def test_after_a_fix_they_are_served_and_one_that_fails_again_is_a_new_letter(group_of):
    group = group_of(FEATURES, model={"classes": ["a"]})
    group.send([{"amount": 1, "label": "b"}, b"{"])
    group.start()
    group.settle()
    group.crash()
    group.sections["model"] = {"classes": ["a", "b"]}
    group.start()
    replay(group)
    group.settle()
    assert group.model().class_weights() == {"b": 1}
    assert group.dead_letters()[2:] == [("invalid_json", b"{")]
    assert replay(group).sent == {"invalid_json": 1}


def test_letters_of_several_partitions_return_in_their_order(group_of):
    group = refused(group_of, WRONG, 3, keys=[b"%d" % n for n in range(10)])
    assert len(group.broker.records("test-dead-letters", 0)) < 10
    replay(group)
    assert sent_back(group, 10) == WRONG


@pytest.mark.parametrize("committed", [False, True])
def test_a_crash_at_a_commit_repeats_and_loses_nothing(group_of, monkeypatch, committed):
    group, commit, calls = refused(group_of, WRONG), MemoryTransactor.commit, []

    def fail_the_second(*arguments):
        calls.append(arguments)
        if len(calls) != 2 or committed:
            commit(*arguments)
        if len(calls) == 2:
            raise Transient("The process dies.")

    monkeypatch.setattr(replaying, "BATCH_LETTERS", 3)
    monkeypatch.setattr(MemoryTransactor, "commit", fail_the_second)
    with pytest.raises(Transient):
        replay(group)
    assert replay(group).earlier == (6 if committed else 3)
    assert sent_back(group, 10) == WRONG


def test_of_two_at_once_the_later_takes_over(group_of, monkeypatch):
    group, commit = refused(group_of, WRONG), MemoryTransactor.commit

    def overtaken(*arguments):
        monkeypatch.setattr(MemoryTransactor, "commit", commit)
        replay(group)
        commit(*arguments)

    monkeypatch.setattr(MemoryTransactor, "commit", overtaken)
    with pytest.raises(Transient, match="newer producer"):
        replay(group)
    assert sent_back(group, 10) == WRONG


def test_truncated_and_foreign_letters_stay(group_of):
    group = refused(group_of, [b"x" * (2 << 20), b"{"])
    elsewhere = [("streamnb.error.topic", b"test-model"), ("streamnb.error.reason", b"too_deep")]
    group.broker.produce("test-dead-letters", [b"a", b"b"], headers=[elsewhere, None])
    assert replay(group) == replaying.Replayed({"invalid_json": 1}, truncated=1, foreign=2)
    assert sent_back(group, 2) == [b"{"]


def test_a_new_topic_of_dead_letters_starts_afresh(group_of):
    group = refused(group_of, WRONG)
    replay(group)
    group.crash()
    group.broker.delete("test-dead-letters")
    group.start()
    group.settle()
    assert replay(group).sent == {"wrong_type": 10}


def test_a_topic_that_would_forget_the_marks_is_refused(group_of):
    group = refused(group_of, WRONG)
    group.broker.create("test-replay-marks")
    with pytest.raises(Fatal, match=r"retention\.ms=-1"):
        replay(group)
