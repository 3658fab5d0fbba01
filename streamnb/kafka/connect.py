"""Put a `Client` together. Each library is imported only when it is asked for."""

from importlib.metadata import version
from importlib.util import find_spec

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.kafka.client import Adapter, Admin, Client
from streamnb.kafka.closing import close_all

_OLDEST_CONFLUENT_KAFKA = 2, 16  # as in the `fast` extra; other packages install older ones


def connect(config: Config) -> Client:
    if library_of(config) == "kafka-python":
        return _on_kafka_python(config)
    return _on_librdkafka(config)


def library_of(config: Config) -> str:
    """`kafka.client`, with "auto" resolved."""
    if config.kafka.client != "auto":
        return config.kafka.client
    return "librdkafka" if _has_librdkafka() else "kafka-python"


def _has_librdkafka() -> bool:
    if find_spec("confluent_kafka") is None:
        return False
    major, minor = version("confluent-kafka").split(".")[:2]
    return (int(major), int(minor)) >= _OLDEST_CONFLUENT_KAFKA


def _on_kafka_python(config: Config) -> Client:
    from streamnb.kafka.admin import AdminClient
    from streamnb.kafka.kafka_python import KafkaPythonAdapter
    from streamnb.kafka.kafka_python.connections import Connections

    connections = Connections(config)
    return _ComposedClient(AdminClient(connections), KafkaPythonAdapter(connections))


def _on_librdkafka(config: Config) -> Client:
    if not _has_librdkafka():
        raise Fatal(
            'kafka.client = "librdkafka" needs a recent confluent-kafka. In your clone of '
            'streamnb, run: pip install ".[fast]"'
        )
    from streamnb.kafka.admin import AdminClient
    from streamnb.kafka.kafka_python.connections import Connections
    from streamnb.kafka.librdkafka import LibrdkafkaAdapter
    from streamnb.kafka.librdkafka.settings import ClientSettings

    settings = ClientSettings(config)
    admin = AdminClient(Connections(config))
    return _ComposedClient(admin, LibrdkafkaAdapter(settings, admin))


class _ComposedClient:
    """Records pass through the adapter. Every other request goes to the admin client."""

    def __init__(self, admin: Admin, adapter: Adapter) -> None:
        self.cluster_id = admin.cluster_id
        self.brokers = admin.brokers
        self.describe = admin.describe
        self.settings = admin.settings
        self.create = admin.create
        self.starts = admin.starts
        self.ends = admin.ends
        self.epoch_ends = admin.epoch_ends
        self.delete_before = admin.delete_before
        self.committed = admin.committed
        self.members = admin.members
        self.check_join = admin.check_join

        self.append = adapter.append
        self.reader = adapter.reader
        self.member = adapter.member
        self.transactor = adapter.transactor

        self._closers = [adapter.close, admin.close]

    def close(self) -> None:
        closers, self._closers = self._closers, []
        close_all(closers)
