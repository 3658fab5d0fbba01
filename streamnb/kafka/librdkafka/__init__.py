"""The `Adapter` on confluent-kafka, which wraps librdkafka."""

from streamnb.kafka.librdkafka.adapter import LibrdkafkaAdapter

__all__ = ["LibrdkafkaAdapter"]
