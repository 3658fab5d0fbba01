"""`Client`."""

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import OutOfRange, Topic
from tests.kafka.memory.consumers import MemoryMember, MemoryReader
from tests.kafka.memory.producers import MemoryProducer, MemoryTransactor


class MemoryClient:
    def __init__(self, broker, group_name):
        self._broker, self.group_name = broker, group_name
        self._producer = MemoryProducer(self)
        self._members, self._transactors = [], []

    @property
    def broker(self):
        if self._broker is None:
            raise Transient("This client is closed, or has crashed.")
        return self._broker

    @property
    def group(self):
        return self.broker.group(self.group_name)

    def cluster_id(self):
        return self.broker.cluster_id

    def brokers(self):
        return 1

    def describe(self, topics):
        stored = self.broker.topics
        return {t: Topic(stored[t].id, len(stored[t].logs)) for t in topics if t in stored}

    def settings(self, topic):
        return dict(self.broker.topic(topic).settings)

    def create(self, topics):
        for topic in topics:
            if topic.name in self.broker.topics:
                continue
            if (topic.replicas or 1) > self.brokers():
                raise Fatal(f"Could not create {topic.name}: there are too few brokers.")
            self.broker.create(topic.name, topic.partitions, {**topic.optional, **topic.settings})

    def starts(self, partitions):
        return {partition: self.broker.log(partition).start for partition in partitions}

    def ends(self, partitions, stable=False):
        logs = {partition: self.broker.log(partition) for partition in partitions}
        return {partition: log.stable_end if stable else log.end for partition, log in logs.items()}

    def epoch_ends(self, epochs):
        return {p: self.broker.log(p).epoch_end(epoch) for p, epoch in epochs.items()}

    def delete_before(self, partition, offset):
        log = self.broker.log(partition)
        if offset > log.end:
            raise OutOfRange(f"Could not delete: offset {offset} is out of range in {partition}.")
        log.delete_before(offset)

    def committed(self, partitions):
        group = self.group
        while any(p in offsets for offsets in group.unstable.values() for p in partitions):
            if not self.broker.while_waiting:
                raise Transient("A transaction that holds the group's offsets stays open.")
            self.broker.while_waiting.pop(0)()
        return {p: group.offsets[p] for p in partitions if p in group.offsets}

    def members(self):
        return len(self.group.subscriptions)

    def check_join(self):
        """Any member may join."""

    def append(self, topic, values, keys=None, partition=None, timestamps=None, record_limit=None):
        return self._producer.write(self.broker.produce, topic, values, keys, partition, timestamps)

    def reader(self):
        return MemoryReader(self)

    def member(self, topics):
        self._members.append(MemoryMember(self, topics))
        return self._members[-1]

    def transactor(self, transactional_id, record_limit):
        self._transactors.append(MemoryTransactor(self, transactional_id))
        return self._transactors[-1]

    def evict(self):
        """The session times out, but the process lives on. Its next poll joins the group again."""
        for member in self._members:
            member.close()

    def crash(self):
        """The process dies, and its session and transaction time out. Every later call raises."""
        self.evict()
        for transactor in self._transactors:
            transactor.close()
        self._broker = None

    def close(self):
        self.crash()
