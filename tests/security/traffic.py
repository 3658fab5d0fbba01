"""What the security tests do with a client."""

import time
import traceback

import pytest

from streamnb.kafka.client import NewTopic, Partition


def first_records(consumer):
    deadline = time.monotonic() + 15
    while not (batches := consumer.poll(0.1, 10)):
        assert time.monotonic() < deadline, "no record came"
    return batches[0].values


def round_trip(client, topic):
    """Create a topic, write b"hello" to it, and return what is read back."""
    client.create([NewTopic(topic, 1, 1)])
    client.append(topic, [b"hello"])
    reader = client.reader()
    reader.seek({Partition(topic, 0): 0})
    return first_records(reader)


def join(client, topic):
    member = client.member([topic])
    deadline = time.monotonic() + 15
    while (partitions := member.rebalanced()) is None:
        assert time.monotonic() < deadline, "the member did not join"
        member.poll(0.1, 10)
    member.resume(dict.fromkeys(partitions, 0))
    return member


def failure(kind, action):
    """The message of the error that `action` must raise, with no secret in its traceback."""
    with pytest.raises(kind) as caught:
        action()
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)
