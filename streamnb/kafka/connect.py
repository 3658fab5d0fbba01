"""Choose the client library. Each is imported only when it is asked for."""

from importlib.util import find_spec

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.kafka.client import Client


def connect(config: Config) -> Client:
    if config.kafka.client == "kafka-python":
        from streamnb.kafka.kafka_python import KafkaPythonClient

        return KafkaPythonClient(config)
    if find_spec("confluent_kafka") is None:
        raise Fatal(
            'kafka.client = "librdkafka" needs the package confluent-kafka. In your clone of '
            'streamnb, run: pip install ".[fast]"'
        )
    from streamnb.kafka.librdkafka import LibrdkafkaClient

    return LibrdkafkaClient(config)
