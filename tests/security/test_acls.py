"""A right that is missing stops the client, with the name of what was denied."""

import pytest
from confluent_kafka.admin import NewTopic as TopicRequest

from streamnb.errors import Fatal
from streamnb.kafka.client import NewTopic, Offset, Partition
from tests.security.traffic import failure, first_records, join

pytestmark = pytest.mark.kafka


@pytest.fixture
def topic(secured, name):
    topic = f"topic-{name[-8:]}"
    secured.admin.create_topics([TopicRequest(topic, 1, 1)])[topic].result()
    return topic


def read(client, topic):
    reader = client.reader()
    reader.seek({Partition(topic, 0): 0})
    return first_records(reader)


def transact(client, topic):
    transactor = client.transactor(f"id-of-{topic}", 1 << 20)
    transactor.begin()
    transactor.send(topic, [b"x"])
    transactor.commit({}, None)


USES = {
    "append": lambda client, topic: client.append(topic, [b"x"]),
    "delete": lambda client, topic: client.delete_before(Partition(topic, 0), 0),
    "read": read,
    "settings": lambda client, topic: client.settings(topic),
    "transact": transact,
}
LOOKS = {
    "committed": lambda client, topic: client.committed([Partition(topic, 0)]),
    "describe": lambda client, topic: client.describe([topic]),
    "ends": lambda client, topic: client.ends([Partition(topic, 0)]),
    "join": join,
    "read": read,
}


@pytest.mark.parametrize("use", USES)
def test_topic_that_may_only_be_described(secured, open_client, topic, use):
    section = secured.user(("topic", topic, "describe"), ("transactional_id", "id-*", "write"))
    client = open_client(section)
    assert topic in failure(Fatal, lambda: USES[use](client, topic))


@pytest.mark.parametrize("look", LOOKS)
def test_hidden_topic(secured, open_client, name, topic, look):
    client = open_client(secured.user(("group", name, "read")))
    assert topic in failure(Fatal, lambda: LOOKS[look](client, topic))


def test_denied_creation(secured, open_client, name):
    client = open_client(secured.user(("topic", name, "describe")))
    assert name in failure(Fatal, lambda: client.create([NewTopic(name, 1, 1)]))


def test_denied_group(secured, open_client, name, topic):
    section = secured.user(("topic", topic, "read"))
    assert name in failure(Fatal, lambda: join(open_client(section), topic))
    assert name in failure(Fatal, lambda: open_client(section).committed([Partition(topic, 0)]))
    assert name in failure(Fatal, lambda: open_client(section).members())


def test_denied_transactional_id(secured, open_client, topic):
    client = open_client(secured.user(("topic", topic, "write")))
    assert f"id-of-{topic}" in failure(Fatal, lambda: transact(client, topic))


def test_reader_needs_no_group_and_existing_topic_no_right_to_create(secured, open_client, topic):
    client = open_client(secured.user(("topic", topic, "read", "write")))
    client.create([NewTopic(topic, 1, 1)])
    client.append(topic, [b"x"])
    assert read(client, topic) == [b"x"]


def test_transaction_needs_no_right_on_the_cluster(secured, open_client, name, topic):
    section = secured.user(
        ("topic", topic, "read", "write"),
        ("group", name, "read"),
        ("transactional_id", f"{name}-*", "write"),
    )
    client, partition = open_client(section), Partition(topic, 0)
    assert client.cluster_id()
    client.append(topic, [b"in"])
    transactor = client.transactor(f"{name}-1", 1 << 20)
    member = join(client, topic)
    assert first_records(member) == [b"in"]
    transactor.begin()
    transactor.send(topic, [b"out"])
    transactor.commit({partition: Offset(1, "note")}, member.ticket())
    assert client.committed([partition]) == {partition: Offset(1, "note")}
