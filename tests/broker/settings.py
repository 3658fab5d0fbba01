"""What every test broker is set to, however it is run."""

import os

VERSION = os.environ.get("STREAMNB_TEST_KAFKA_VERSION", "4.4.0")


def quick_settings(brokers: int) -> dict[str, object]:
    """Broker properties under which nothing in a test waits longer than it has to."""
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "INTERNAL",
        "auto.create.topics.enable": "false",
        "offsets.topic.num.partitions": 2,
        "offsets.topic.replication.factor": min(brokers, 3),
        "transaction.state.log.num.partitions": 2,
        "transaction.state.log.replication.factor": min(brokers, 3),
        "transaction.state.log.min.isr": 2 if brokers >= 3 else 1,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 500,
        "log.cleaner.backoff.ms": 200,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        "log.initial.task.delay.ms": 500,
        "log.retention.check.interval.ms": 1000,
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 4000,
    }
