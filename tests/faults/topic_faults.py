"""What can befall the topics and the group's offsets."""

from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from streamnb.service.topics import KEEP
from tests.support import encoded


def _admin(rig, call, *requests):
    admin = AdminClient({"bootstrap.servers": rig.stage.address, "log_level": 0})
    for answer in getattr(admin, call)(list(requests)).values():
        answer.result()


def refusals(rig, text):
    """Every worker must exit, and say this."""
    workers, rig.workers = rig.workers.values(), {}
    assert [worker.wait() for worker in workers] == [1] * len(workers)
    rig.wait_for(lambda: all(text in w.log.partition("error: ")[2] for w in workers), repr(text))


def _transact(rig, records, commit):
    producer = rig.outside.producer(**{"transactional.id": f"{rig.name}-upstream"})
    producer.begin_transaction()
    for key, value, timestamp in records:
        producer.produce(rig.service.input, encoded(value), key, timestamp=timestamp)
    producer.flush()
    (producer.commit_transaction if commit else producer.abort_transaction)(60)


def configure(rig, topic, settings):
    changes = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resource = ConfigResource("topic", topic, incremental_configs=changes)
    _admin(rig, "incremental_alter_configs", resource)


def create_fragile(rig, suffix, partitions):
    """On brokers 0 and 1, either of which may lead, whatever it lacks."""
    name, settings = f"{rig.name}-{suffix}", KEEP | {"unclean.leader.election.enable": "true"}
    topic = NewTopic(name, partitions, replica_assignment=[[0, 1]] * partitions, config=settings)
    _admin(rig, "create_topics", topic)


def add_partitions(rig):
    """To the input, the output and the join."""
    suffixes = ["events", "predictions"] + ["join"] * bool(rig.service.config.labels.window)
    topic = rig.service.input
    count = rig.outside.partitions(topic) + 1
    _admin(rig, "create_partitions", *(NewPartitions(f"{rig.name}-{s}", count) for s in suffixes))
    rig.wait_for(lambda: rig.outside.partitions(topic) == count, "the new partition")
    with rig.load.held():
        rig.outside.forget_producers()


def deny_output(rig):
    topic = f"{rig.name}-{rig.random.choice(['predictions', 'dead-letters'])}"
    on = ResourceType.TOPIC, topic, ResourcePatternType.LITERAL, "User:ANONYMOUS", "*"
    _admin(rig, "create_acls", AclBinding(*on, AclOperation.ALL, AclPermissionType.ALLOW))
    _admin(rig, "create_acls", AclBinding(*on, AclOperation.WRITE, AclPermissionType.DENY))
    refusals(rig, topic)
    _admin(rig, "delete_acls", AclBindingFilter(*on, AclOperation.WRITE, AclPermissionType.DENY))


def delete_output(rig):
    """The workers make it anew. What it held has been read, and must not come again."""
    topic = f"{rig.name}-predictions"
    with rig.load.held():
        rig.settle()
        rig.banked += rig.keys("predictions")
        for worker in rig.workers.values():
            worker.freeze()  # or the topic might be back before it is seen to be gone
        _admin(rig, "delete_topics", topic)
        rig.wait_for(lambda: not rig.outside.partitions(topic), "the topic to be gone")
        for worker in rig.workers.values():
            worker.thaw()


def age_out_input(rig):
    topic = rig.service.input
    with rig.load.held():
        rig.settle()
        rig.stop()
        rig.load.send(rig.traffic.ghosts(60))
        ends = [TopicPartition(topic, n, e) for n, (_, e) in enumerate(rig.outside.spans(topic))]
        _admin(rig, "delete_records", *ends)
    rig.start("a")
    refusals(rig, "--accept-lost-input")
    rig.start("a", "--accept-lost-input")
    rig.progress()
    rig.stop()


def expire_offsets(rig):
    """Kafka's shortest retention for them is a minute, so they are deleted instead."""
    rig.stop()

    def deleted():
        with rig.outside.admin() as admin:
            admin.delete_groups([rig.name])
        return max(rig.outside.committed(rig.service.input)) < 0

    rig.wait_for(deleted, "the group to be deleted")
    if rig.random.random() < 0.5:
        rig.wipe("a")


def abort_input(rig):
    """Each partition ends with an aborted transaction, which the group must step over."""
    with rig.load.held():
        for _ in range(3):
            _transact(rig, rig.traffic.some(20), commit=True)
            _transact(rig, rig.traffic.ghosts(20), commit=False)
        rig.wait_for(rig.service.drained, "the input to be consumed")


def pack_input(rig):
    """A backlog that unpacks to 1.5 GB. One worker reads it all, and stays under 1 GiB."""
    padding = {"padding": "x" * 5_000_000}
    with rig.load.held():
        rig.stop()
        for _ in range(30):
            keys, events, times = map(list, zip(*rig.traffic.unlabelled(10), strict=True))
            padded = [event | padding for event in events]
            rig.service.send(padded, codec="zstd", key=keys, timestamp=times)
        worker = rig.start("a")
        rig.settle()
        assert worker.peak_memory < 1 << 30, f"{worker.peak_memory:,} bytes"


def compact_input(rig):
    """While the workers are away, the cleaner leaves gaps and the husks of transactions."""

    def compacted():
        _transact(rig, rig.traffic.unlabelled(20), commit=True)  # a new segment
        return not {key for key, _, _ in ghosts} & set(rig.keys("events"))

    with rig.load.held():
        rig.settle()
        rig.stop()
        eager = {"segment.ms": "100", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
        configure(rig, rig.service.input, eager | {"cleanup.policy": "compact"})
        _transact(rig, rig.traffic.ghosts(20), commit=False)
        _transact(rig, ghosts := rig.traffic.ghosts(20), commit=True)
        _transact(rig, [(key, None, timestamp) for key, _, timestamp in ghosts], commit=True)
        rig.wait_for(compacted, "compaction")
        configure(rig, rig.service.input, {"cleanup.policy": "delete", "segment.ms": "86400000"})
