"""The `Client` on confluent-kafka, which wraps librdkafka."""

from streamnb.kafka.librdkafka.client import LibrdkafkaClient

__all__ = ["LibrdkafkaClient"]
