"""`[kafka.properties]`: one set of Kafka's dotted names that means the same on both clients."""

from streamnb.kafka.properties.reading import resolve
from streamnb.kafka.properties.translation import for_kafka_python, for_librdkafka

__all__ = ["for_kafka_python", "for_librdkafka", "resolve"]
