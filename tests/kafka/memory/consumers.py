"""`Reader` and `Member`."""

from streamnb.errors import Transient
from streamnb.kafka.client import POLL_BYTES, OutOfRange, Records
from tests.kafka.memory.group import Ticket


class MemoryReader:
    def __init__(self, client):
        self._client = client
        self.positions, self.epochs = {}, {}
        self._logs = {}
        self._polls = self._room = 0

    def seek(self, offsets):
        self.positions, self.epochs = dict(offsets), {}
        self._logs = {partition: self._client.broker.log(partition) for partition in offsets}

    def poll(self, timeout, limit):
        random, polled = self._client.broker.random, []
        self._room = POLL_BYTES
        for partition in self._in_turn():
            most = random.randint(1, limit) if random and limit else limit
            if records := self._read(partition, most):
                polled.append(Records(partition, *map(list, zip(*records, strict=True))))
                limit -= len(records)
        return polled

    def position(self, partition):
        return self.positions[partition]

    def close(self):
        self.positions = {}

    def _in_turn(self):
        partitions = sorted(self.positions)
        if random := self._client.broker.random:
            return random.sample(partitions, len(partitions))
        first = self._polls % max(len(partitions), 1)
        self._polls += 1
        return partitions[first:] + partitions[:first]

    def _read(self, partition, limit):
        log, offset = self._client.broker.log(partition), self.positions[partition]
        if log is not self._logs[partition]:
            raise Transient(f"Could not read {partition}: its topic has been deleted.")
        end = log.epoch_end(self.epochs[partition]) if partition in self.epochs else log.end
        if not log.start <= offset <= end:
            raise OutOfRange(f"Could not read: offset {offset} is out of range in {partition}.")
        records, self.positions[partition] = log.read(offset, limit)
        for count, record in enumerate(records):
            if self._room <= 0:
                records, self.positions[partition] = records[:count], record.offset
                break
            self._room -= len(record.value or b"")
        if self.positions[partition] > offset:
            self.epochs[partition] = log.epoch_before(self.positions[partition])
        return records


class MemoryMember:
    def __init__(self, client, topics):
        self._client, self._topics = client, list(topics)
        self._group = client.group
        self._reader = MemoryReader(client)
        self._generation = None
        self._unreported = None
        self._may_resume = False
        self._ticket = None
        self._group.join(self, self._topics)

    def poll(self, timeout, limit):
        group = self._client.group
        if self not in group.subscriptions:  # it has been evicted
            group.join(self, self._topics)
        generation = group.heartbeat(self)
        if generation is not None and generation == self._generation:
            return self._reader.poll(timeout, limit)
        self._reader.seek({})
        self._generation, self._may_resume = generation, False
        self._unreported = None if generation is None else sorted(group.assignment[self])
        return []

    def rebalanced(self):
        partitions, self._unreported = self._unreported, None
        if partitions is not None:
            self._ticket = Ticket(self, self._generation)
            self._may_resume = True
        return partitions

    def resume(self, offsets):
        if self._may_resume:
            self._reader.seek(offsets)

    def positions(self):
        return dict(self._reader.positions)

    def epochs(self):
        return dict(self._reader.epochs)

    def ticket(self):
        return self._ticket

    def close(self):
        self._group.leave(self)
