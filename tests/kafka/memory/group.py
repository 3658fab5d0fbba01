"""A consumer group, as its coordinator sees it."""

from typing import NamedTuple

from streamnb.errors import Transient
from streamnb.kafka.client import Partition


class Ticket(NamedTuple):
    member: object
    generation: int


class Group:
    def __init__(self, broker):
        self._broker = broker
        self.offsets = {}
        self.unstable = {}
        """The offsets that each open transaction holds."""
        self.subscriptions = {}
        self.assignment = {}
        self.generation = 0
        self._rejoined = None  # while the group rebalances, the members that have polled since
        self._counts = {}  # of partitions, as they were assigned

    def join(self, member, topics):
        self.subscriptions[member] = topics
        self._begin_rebalance()
        self._rejoined.add(member)

    def leave(self, member):
        if self.subscriptions.pop(member, None) is not None:
            self.assignment.pop(member, None)
            self._begin_rebalance()

    def heartbeat(self, member):
        """The generation, or None while a rebalance waits for other members."""
        if self._partition_counts() != self._counts:
            self._begin_rebalance()
        if self._rejoined is not None:
            self._rejoined.add(member)
            if not self._rejoined >= set(self.subscriptions):
                return None
            self._assign()
        return self.generation

    def require_current(self, ticket):
        if ticket is None or ticket.member not in self.assignment:
            raise Transient("Could not commit offsets: this worker is not a member of the group.")
        if ticket.generation != self.generation:
            raise Transient("Could not commit offsets: the group has rebalanced.")

    def _begin_rebalance(self):
        if self._rejoined is None:
            self._rejoined = set()

    def _partition_counts(self):
        wanted = {topic for topics in self.subscriptions.values() for topic in topics}
        topics = self._broker.topics
        return {name: len(topics[name].logs) for name in sorted(wanted) if name in topics}

    def _assign(self):
        """Kafka's range assignor, with the members in the order in which they came."""
        self._counts = self._partition_counts()
        self.assignment = {member: [] for member in self.subscriptions}
        for topic, count in self._counts.items():
            members = [member for member, topics in self.subscriptions.items() if topic in topics]
            share, spare = divmod(count, len(members))
            numbers = iter(range(count))
            for rank, member in enumerate(members):
                for _ in range(share + (rank < spare)):
                    self.assignment[member].append(Partition(topic, next(numbers)))
        self.generation += 1
        self._rejoined = None
