"""The transactional producer, and the plain one."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import repeat
from threading import Thread
from typing import Any, cast

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from streamnb.kafka.client import Headers, Offset, Partition
from streamnb.kafka.librdkafka.errors import Errors
from streamnb.kafka.librdkafka.settings import ClientSettings
from streamnb.kafka.rotation import Rotation

_BY_KEY = -1
_NOW = 0
_SLICE = 0.1  # seconds between looks at what the callbacks have heard
_APPEND_BATCH_BYTES = 16 << 10  # small, since the topic's limit may be unknown


class BaseProducer:
    """What both producers share: picking partitions, and waiting until records are stored."""

    def __init__(
        self, settings: ClientSettings, options: dict[str, Any], count: Callable[[str], int]
    ):
        self._settings = settings
        self._errors = Errors(options)
        self._count = count
        self._rotation = Rotation()
        self._failures: list[Message] = []
        self.closed = False
        callbacks = self._errors.callbacks | {"on_delivery": partial(_note_failure, self._failures)}
        with self._errors.trying_to("start a producer"):
            self._producer = Producer(options | callbacks)

    def release(self) -> None:
        self.closed = True
        try:
            self._producer.purge(blocking=False)
            self._producer.poll(0)
            self._abort()
        finally:
            del self._producer  # Its own close() would wait for a lost broker without limit.

    def _abort(self) -> None:
        pass

    def _partitions(
        self, topic: str, keys: Sequence[bytes | None] | None, partition: int | None
    ) -> Iterable[int]:
        count = self._count(topic)
        if partition is not None:
            return repeat(partition)
        if keys is not None and None not in keys:
            return repeat(_BY_KEY)
        turn = self._rotation.next(topic, count)
        if keys is None:
            return repeat(turn)
        return [turn if key is None else _BY_KEY for key in keys]

    def _action(self, error: KafkaError, topic: str | None) -> str:
        return f"write to topic {topic!r}"

    def _flush(self) -> None:
        """Gives up when nothing has been stored for a while, though no quota holds it back."""
        waiting, progressed = math.inf, time.monotonic()
        while waiting:
            before, waiting = waiting, self._producer.flush(_SLICE)
            if waiting < before:
                progressed = time.monotonic()
            deadline = max(progressed, self._errors.throttled_until) + self._settings.write_timeout
            self._errors.check()
            for message in self._failures:
                error = cast(KafkaError, message.error())
                raise self._errors.translate(error, self._action(error, message.topic()))
            if waiting and time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))


def _note_failure(failures: list[Message], error: KafkaError | None, message: Message) -> None:
    """Keep the first failure that is a cause: it has all records behind it purged."""
    if error is None:
        return
    if error.code() in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
        return
    if not failures:
        failures.append(message)


def _within(seconds: float, call: Callable[[], object]) -> None:
    """For a call that can ignore its timeout: https://github.com/confluentinc/librdkafka/issues/5456"""
    done: Future[object] = Future()

    def run() -> None:
        try:
            done.set_result(call())
        except Exception as error:
            done.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        done.result(seconds)
    except TimeoutError:
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT)) from None


class Appender(BaseProducer):
    def __init__(
        self, settings: ClientSettings, count: Callable[[str], int], record_limit: int | None
    ) -> None:
        batch_bytes = min(record_limit or _APPEND_BATCH_BYTES, _APPEND_BATCH_BYTES)
        super().__init__(settings, settings.producer(batch_bytes), count)

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None,
        partition: int | None,
        timestamps: Sequence[int] | None,
    ) -> list[int]:
        offsets = [-1] * len(values)
        failures = self._failures

        def stored(index: int, error: KafkaError | None, message: Message) -> None:
            if error is None:
                offsets[index] = cast(int, message.offset())
            elif not failures:
                failures.append(message)

        numbers = self._partitions(topic, keys, partition)
        rows = zip(values, keys or repeat(None), numbers, timestamps or repeat(_NOW), strict=False)
        with self._errors.trying_to(f"write to topic {topic!r}"):
            for index, (value, key, number, timestamp) in enumerate(rows):
                on_delivery = partial(stored, index)
                self._producer.produce(topic, value, key, number, on_delivery, timestamp=timestamp)
            self._flush()
        return offsets


class LibrdkafkaTransactor(BaseProducer):
    def __init__(
        self,
        settings: ClientSettings,
        count: Callable[[str], int],
        transactional_id: str,
        record_limit: int,
    ) -> None:
        super().__init__(settings, settings.transactor(transactional_id, record_limit), count)
        self._id = transactional_id
        self._topics: set[str] = set()

    def fence(self) -> None:
        with self._errors.trying_to(f"take the transactional id {self._id!r}"):
            self._producer.init_transactions(self._settings.write_timeout)

    def begin(self) -> None:
        self._topics.clear()
        with self._errors.trying_to("begin a transaction"):
            self._producer.begin_transaction()

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        headers: Sequence[Headers | None] | None = None,
        partition: int | None = None,
    ) -> None:
        if not values:
            return
        self._topics.add(topic)
        columns = (values, keys or repeat(None), self._partitions(topic, keys, partition))
        try:
            try:
                self._produce(topic, zip(*columns, headers or repeat(None), strict=False))
            except KafkaException as exception:
                if exception.args[0].code() == KafkaError._STATE:
                    self._raise_cause()
                raise
        except KafkaException as exception:
            error = exception.args[0]
            raise self._errors.translate(error, self._action(error, topic)) from None

    def commit(self, offsets: Mapping[Partition, Offset], ticket: object) -> None:
        timeout = self._settings.write_timeout
        places = [TopicPartition(*partition, *offset) for partition, offset in offsets.items()]
        action = f"commit to topics {sorted(self._topics)} and group {self._settings.group!r}"
        with self._errors.trying_to(action):
            self._flush()
            if places:
                send = self._producer.send_offsets_to_transaction
                _within(timeout + 1, partial(send, places, ticket, timeout))
            self._producer.commit_transaction(timeout)

    def _produce(self, topic: str, rows: Iterable[tuple[Any, ...]]) -> None:
        produce = self._producer.produce
        for value, key, partition, headers in rows:
            if headers:
                produce(topic, value, key, partition, headers=list(headers))
            else:
                produce(topic, value, key, partition)

    def _action(self, error: KafkaError, topic: str | None) -> str:
        """One denied topic fails the records of all the others with the same error."""
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED and len(self._topics) > 1:
            return f"write to one of the topics {sorted(self._topics)}"
        return super()._action(error, topic)

    def _raise_cause(self) -> None:
        """After a failure, producing says only "erroneous state". These calls say why."""
        self._flush()
        self._producer.begin_transaction()

    def _abort(self) -> None:
        """An open transaction would stall every reader until it timed out."""
        with suppress(KafkaException):
            self._producer.abort_transaction(1.5)
