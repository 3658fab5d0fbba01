"""Kafka in memory, for tests that step a worker. It passes the contract suite, and never waits.

    broker = MemoryBroker()
    client = broker.connect(config)
    broker.create("events", partitions=2)
    broker.produce("events", [b"a", b"b"], partition=1)
    held = broker.transaction()  # readers stop at its first record
    held.produce("events", [b"c"])
    held.commit()
    [record.value for record in broker.records("events")]

No time passes, so no session or transaction times out, and retention deletes nothing. As on a real
broker, a rebalance ends only when every member has polled or left.
"""

from tests.kafka.memory.broker import MemoryBroker
from tests.kafka.memory.client import MemoryClient
from tests.kafka.memory.log import Log, Record

__all__ = ["Log", "MemoryBroker", "MemoryClient", "Record"]
