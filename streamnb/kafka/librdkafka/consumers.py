"""The reader and the group member."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from streamnb.errors import Transient
from streamnb.kafka.client import POLL_BYTES, Partition, Records
from streamnb.kafka.closing import close_all
from streamnb.kafka.librdkafka.errors import Errors
from streamnb.kafka.librdkafka.records import by_partition
from streamnb.kafka.librdkafka.settings import ClientSettings

# Only a record ends the library's wait. Markers and rebalances are noticed this often, in seconds.
_SLICE = 0.05
_LARGEST_HANDFUL = 512


class BaseConsumer:
    """What a reader and a member share: reading given partitions from given offsets."""

    def __init__(self, settings: ClientSettings, options: dict[str, Any]) -> None:
        self._settings = settings
        self._errors = Errors(options)
        self._positions: dict[Partition, int] = {}
        self._epochs: dict[Partition, int] = {}
        self.closed = False
        with self._errors.trying_to("start a consumer"):
            self._consumer = Consumer(options | self._errors.callbacks)

    def poll(self, timeout: float, limit: int) -> list[Records]:
        deadline = time.monotonic() + timeout
        with self._errors.trying_to("read"):
            messages = self._take(limit)
            moved = self._note_positions()
            while not (messages or moved or self._has_assignment()):
                if (left := deadline - time.monotonic()) <= 0:
                    break
                # Asked for more than one, the library would wait until it has them all.
                if messages := self._consumer.consume(1, min(max(left, 0.001), _SLICE)):
                    messages += self._take(limit - 1)
                moved = self._note_positions()
                self._check_connection()
            self._check_connection()
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_record(message)]
        # A rebalance in the middle of the call voids what was read before it.
        return by_partition(messages) if self._positions else []

    def close(self) -> None:
        close_all([self.release])

    def release(self) -> None:
        if not self.closed:
            self.closed = True
            self._consumer.close()

    def _take(self, limit: int) -> list[Message]:
        """From the library's queue, in handfuls that grow while the records prove small."""
        messages: list[Message] = []
        room = POLL_BYTES
        while len(messages) < limit and room > 0:
            wanted = min(len(messages) + 4, _LARGEST_HANDFUL, limit - len(messages))
            handful = self._consumer.consume(wanted, 0)
            messages += handful
            room -= sum(map(len, handful))
            if len(handful) < wanted:
                break
        return messages

    def _assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._errors.trying_to("seek"):
            self._consumer.assign([TopicPartition(*p, offset) for p, offset in offsets.items()])
            # The old positions are cleared on the library's thread; this call queues behind that.
            self._consumer.assignment()
        self._positions, self._epochs = dict(offsets), {}

    def _note_positions(self) -> bool:
        """Whether any has moved. The library knows none until it has passed a record or marker."""
        moved = False
        for at in self._consumer.position([TopicPartition(*p) for p in self._positions]):
            partition = Partition(at.topic, at.partition)
            if at.offset > self._positions[partition]:
                self._positions[partition] = at.offset
                if at.leader_epoch is not None:
                    self._epochs[partition] = at.leader_epoch
                moved = True
        return moved

    def _check_connection(self) -> None:
        self._errors.check()
        if self._errors.all_down:
            # Also reported when a broker closes an idle connection, so ask before giving up.
            self._errors.all_down = False
            topic = next((partition.topic for partition in self._positions), None)
            self._consumer.list_topics(topic, self._settings.request_timeout)

    def _is_record(self, message: Message) -> bool:
        error = message.error()
        if error is None:
            return True
        if self._is_harmless(error):
            return False
        topic = message.topic()
        action = f"read topic {topic!r}" if topic else f"read in group {self._settings.group!r}"
        raise self._errors.translate(error, action)

    def _has_assignment(self) -> bool:
        return False

    def _is_harmless(self, error: KafkaError) -> bool:
        return False


class LibrdkafkaReader(BaseConsumer):
    def __init__(self, settings: ClientSettings, look_up: Callable[[str], object]) -> None:
        super().__init__(settings, settings.consumer())
        self._look_up = look_up

    def seek(self, offsets: Mapping[Partition, int]) -> None:
        for partition in offsets:
            self._look_up(partition.topic)  # The library would wait silently for a denied one.
        self._assign(offsets)

    def position(self, partition: Partition) -> int:
        return self._positions[partition]

    def _is_harmless(self, error: KafkaError) -> bool:
        # The library insists on a group and looks up its coordinator, though a reader uses neither.
        return error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED


class LibrdkafkaMember(BaseConsumer):
    """Takes no partitions when the group hands them out, and assigns them only in `resume`."""

    def __init__(self, settings: ClientSettings, topics: Sequence[str]) -> None:
        super().__init__(settings, settings.member())
        self._unreported: list[Partition] | None = None
        self._may_resume = False
        self._ticket: object = None
        with self._errors.trying_to(f"join group {settings.group!r}"):
            self._consumer.subscribe(list(topics), self._on_assign, self._on_revoke)

    def rebalanced(self) -> list[Partition] | None:
        partitions, self._unreported = self._unreported, None
        if partitions is not None:
            self._may_resume = True
        return partitions

    def resume(self, offsets: Mapping[Partition, int]) -> None:
        if self._may_resume:
            self._assign(offsets)

    def positions(self) -> dict[Partition, int]:
        return dict(self._positions)

    def epochs(self) -> dict[Partition, int]:
        return dict(self._epochs)

    def ticket(self) -> object:
        if self._ticket is None:
            raise Transient(f"This worker is not a member of group {self._settings.group!r}.")
        return self._ticket

    def _has_assignment(self) -> bool:
        return self._unreported is not None

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._on_revoke(consumer, partitions)
        # Taken now, since an evicted member's has no id or generation, and no broker fences that.
        ticket = consumer.consumer_group_metadata()
        if consumer.memberid():
            self._ticket = ticket
            self._unreported = sorted(Partition(p.topic, p.partition) for p in partitions)
        consumer.assign([])

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._unreported = None
        self._may_resume = False
        self._positions, self._epochs = {}, {}
