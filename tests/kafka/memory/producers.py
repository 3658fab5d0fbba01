"""What a client's writes must pass, and `Transactor`."""

from collections import Counter

from streamnb.errors import Fatal, Transient
from streamnb.kafka.kafka_python.producer import partition_of

_FRAMING = 70  # a batch's header, and a record's


class MemoryProducer:
    def __init__(self, client):
        self._client = client
        self._calls = Counter()

    def write(self, produce, topic, values, keys, partition, timestamps=None, headers=None):
        if not values:
            return []
        broker, nothing = self._client.broker, [None] * len(values)
        count = len(broker.topic(topic).logs)
        turn = self._calls[topic] % count
        self._calls[topic] += 1
        timestamps = timestamps or [broker.now()] * len(values)
        offsets = []
        for value, key, timestamp, extra in zip(
            values, keys or nothing, timestamps, headers or nothing, strict=True
        ):
            self._require_accepted(topic, value, key, timestamp, extra)
            number = partition
            if number is None:
                number = turn if key is None else partition_of(key, count)
            extra = list(extra) if extra else None
            offsets += produce(topic, [value], number, [timestamp], [key], [extra])
        return offsets

    def _require_accepted(self, topic, value, key, timestamp, headers):
        broker = self._client.broker
        settings = broker.topic(topic).settings
        parts = [key, value, *(part for header in headers or () for part in header)]
        if _FRAMING + sum(map(len, filter(None, parts))) > int(settings["max.message.bytes"]):
            raise Fatal(f"Could not write to {topic}. Raise the topic's max.message.bytes.")
        if timestamp > broker.now() + int(settings["message.timestamp.after.max.ms"]):
            raise Fatal(f"Could not write to {topic}. Check its message.timestamp.* limits.")


class MemoryTransactor:
    """Records reach their partitions as they are sent, so readers wait behind them."""

    def __init__(self, client, transactional_id):
        self._client, self._id = client, transactional_id
        self._producer = MemoryProducer(client)
        self.transaction = None
        if earlier := client.broker.transactors.get(transactional_id):
            earlier.close()
        client.broker.transactors[transactional_id] = self

    def begin(self):
        self._require_unfenced()
        assert self.transaction is None, "a transaction is open"
        self.transaction = self._client.broker.transaction()

    def send(self, topic, values, keys=None, headers=None, partition=None):
        self._require_unfenced()
        produce = self.transaction.produce
        self._producer.write(produce, topic, values, keys, partition, headers=headers)

    def commit(self, offsets, ticket):
        self._require_unfenced()
        if offsets:
            self._client.group.require_current(ticket)
            self.transaction.add_offsets(self._client.group_name, dict(offsets))
        self.transaction.commit()
        self.transaction = None

    def close(self):
        if self.transaction is not None:
            self.transaction.abort()
        self.transaction = None

    def _require_unfenced(self):
        if self._client.broker.transactors[self._id] is not self:
            raise Transient(f"A newer producer has taken the transactional id {self._id!r}.")
