"""All that streamnb asks of a Kafka client library.

No call waits for long without progress, also when the broker is gone. It raises
`Transient` where connecting anew may help, and `Fatal` where the operator must act: denied
access, bad credentials, a record that a topic refuses. No error of the library gets through, and
no message holds a secret. After either error, the only call left to make is `Client.close`.

One thread uses a client and all that it made.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from streamnb.errors import Transient

Headers = Sequence[tuple[str, bytes | None]]

SAFE_REPLICAS = 3
"""With this many, two can confirm each write while one broker is down."""
NO_TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAA"
"""The id of every topic before Kafka 2.8. `describe` refuses it, but stored state may hold it."""
POLL_BYTES = 16 << 20
"""A poll takes no further handful of records once those it has are this large, unpacked."""


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


class Offset(NamedTuple):
    """A group's committed place in a partition: the next offset to read, and a note."""

    offset: int
    metadata: str


class Topic(NamedTuple):
    id: str
    """Kafka's id, spelled as its own tools do. A recreated topic has a new one."""
    partitions: int
    replicas: int = 1
    """Of the partition that has the fewest."""


@dataclass(frozen=True)
class NewTopic:
    name: str
    partitions: int
    replicas: int | None
    """None: the cluster's default, raised to `SAFE_REPLICAS` as far as it has brokers."""
    settings: Mapping[str, str] = field(default_factory=dict)
    optional: Mapping[str, str] = field(default_factory=dict)
    """Settings to do without where the cluster refuses them."""


@dataclass(slots=True)
class Records:
    """Consecutive committed records of one partition, a list for each of their parts."""

    partition: Partition
    offsets: list[int]
    timestamps: list[int]
    """Epoch milliseconds; -1 for none."""
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: Sequence[Headers | None]

    def rows(self, start: int, stop: int) -> "Records":
        part = slice(start, stop)
        return Records(
            self.partition,
            self.offsets[part],
            self.timestamps[part],
            self.keys[part],
            self.values[part],
            self.headers[part],
        )


class OutOfRange(Transient):
    """The position of a reader or member is no longer in its partition. It is never reset.

    That includes a log which a new leader has cut below what was read, and which has grown again.
    """


class Reader(Protocol):
    """Reads partitions outside any group, `read_committed`."""

    def seek(self, offsets: Mapping[Partition, int]) -> None:
        """Read just these partitions, from these offsets."""

    def poll(self, timeout: float, limit: int) -> list[Records]:
        """Up to `limit` records, and see `POLL_BYTES`. Waits up to `timeout` seconds for the first.

        A partition may come more than once, in order.
        """

    def position(self, partition: Partition) -> int:
        """The offset after all that `poll` has returned or stepped over.

        Polling moves it past transaction markers and aborted records, also at the log's end.
        """

    def close(self) -> None: ...


class Member(Protocol):
    """A member of the consumer group, `read_committed`. It commits nothing by itself."""

    def poll(self, timeout: float, limit: int) -> list[Records]:
        """As `Reader.poll`, but empty from a rebalance until `resume`.

        While the member joins its group, one call may wait a second longer than asked.
        """

    def rebalanced(self) -> list[Partition] | None:
        """The whole assignment, perhaps empty, if a rebalance has ended since the last call."""

    def resume(self, offsets: Mapping[Partition, int]) -> None:
        """Read on from these offsets, one for each partition that `rebalanced` last returned.

        Does nothing if a further rebalance has begun since.
        """

    def positions(self) -> dict[Partition, int]:
        """`Reader.position` for each partition, as of the last poll; empty while not resumed."""

    def epochs(self) -> dict[Partition, int]:
        """The leader epoch of the record or marker before each position, once one has been read."""

    def ticket(self) -> object:
        """Proof of membership as of the last poll, by which the broker fences a zombie."""

    def close(self) -> None:
        """Leave the group."""


class Transactor(Protocol):
    """A transactional producer."""

    def begin(self) -> None: ...

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        headers: Sequence[Headers | None] | None = None,
        partition: int | None = None,
    ) -> None:
        """Add records to the transaction, in order.

        Without `partition`, a key picks it by murmur2, as in the Java client, and the records
        that have no key share one that changes from call to call.
        """

    def commit(self, offsets: Mapping[Partition, Offset], ticket: object) -> None:
        """Commit all that was sent, with the group's offsets.

        Returns only if all of it is committed. After an error the outcome is unknown.
        """


class Admin(Protocol):
    """Requests about the cluster, its topics and one consumer group. None carries records."""

    def cluster_id(self) -> str: ...

    def brokers(self) -> int:
        """How many brokers are up."""

    def describe(self, topics: Sequence[str]) -> dict[str, Topic]:
        """Those of the topics that exist. Creates none. Refuses a broker without topic ids."""

    def settings(self, topic: str) -> dict[str, str]:
        """The topic's effective configuration, such as `max.message.bytes`."""

    def create(self, topics: Sequence[NewTopic]) -> None:
        """Create topics, and wait until they can be used. One that exists is left as it is.

        From `SAFE_REPLICAS` up, a topic gets a `min.insync.replicas` of at least 2.
        """

    def starts(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """The earliest offsets."""

    def ends(self, partitions: Sequence[Partition], stable: bool = False) -> dict[Partition, int]:
        """The high watermarks or, if `stable`, the ends that `read_committed` readers see."""

    def epoch_ends(self, epochs: Mapping[Partition, int]) -> dict[Partition, int]:
        """The offset at which each leader epoch ends in today's log, where the leader can say.

        What was read beyond it, under that epoch, has been lost in an election.
        """

    def delete_before(self, partition: Partition, offset: int) -> None: ...

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, Offset]:
        """The group's offsets, where it has any. Waits for transactions that hold some to end."""

    def members(self) -> int:
        """How many members the group has."""

    def check_join(self) -> None:
        """Raise what an attempt to join the group would, without disturbing its members."""

    def close(self) -> None: ...


class Adapter(Protocol):
    """Reading and writing records, through one client library."""

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        partition: int | None = None,
        timestamps: Sequence[int] | None = None,
        record_limit: int | None = None,
    ) -> list[int]:
        """Write records outside any transaction, idempotently; returns their offsets once stored.

        Partitions are picked as in `Transactor.send`. `timestamps` are epoch milliseconds, from 1
        up; without them, each record has the present time. `record_limit` is the topic's
        `max.message.bytes`, if that is known. The call goes on for as long as records are being
        stored, or a quota holds them back.
        """

    def reader(self) -> Reader: ...

    def member(self, topics: Sequence[str]) -> Member:
        """Start to join the group; `Member.poll` sees it through."""

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        """Fence every earlier producer with this id, and end the transaction that it left open.

        `record_limit` is the least `max.message.bytes` of the topics to be written: no batch of
        several records may pass it. A single record of up to 16 MiB is left to its topic to judge.
        """

    def close(self) -> None: ...


class Client(Admin, Adapter, Protocol):
    """A connection to one cluster, on behalf of one consumer group."""

    def close(self) -> None:
        """Close all that this client made. Never raises, and takes two seconds at most."""
