"""The ceiling of each client: a transactional loop that copies records and does nothing else.

Arguments: the client, the broker, the input topic and a name. Like the service, it commits
whatever has arrived, at once.
"""

import sys


def kafka_python(broker: str, source: str, name: str) -> None:
    from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata

    consumer = KafkaConsumer(
        bootstrap_servers=broker,
        group_id=name,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        max_poll_records=5000,
    )
    producer = KafkaProducer(
        bootstrap_servers=broker,
        transactional_id=name,
        batch_size=500_000,
        linger_ms=50,
        retry_backoff_ms=5,
    )
    producer.init_transactions()
    consumer.partitions_for_topic(source)
    consumer.subscribe([source])
    while True:
        for partition, records in consumer.poll(5000).items():
            producer.begin_transaction()
            for record in records:
                producer.send(f"{name}-predictions", record.value, partition=0)
            producer.flush()
            offsets = {partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)}
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


def librdkafka(broker: str, source: str, name: str) -> None:
    from confluent_kafka import Consumer, Producer

    common = {"bootstrap.servers": broker, "retry.backoff.ms": 5, "socket.nagle.disable": True}
    reading = {"group.id": name, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer = Consumer(common | reading | {"fetch.queue.backoff.ms": 10})
    producer = Producer(common | {"transactional.id": name})
    producer.init_transactions()
    consumer.subscribe([source])
    while True:
        if messages := consumer.consume(1, 1):
            producer.begin_transaction()
            for message in messages + consumer.consume(20_000, 0):
                producer.produce(f"{name}-predictions", message.value(), partition=0)
            offsets = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()


if __name__ == "__main__":
    {"kafka-python": kafka_python, "librdkafka": librdkafka}[sys.argv[1]](*sys.argv[2:])
