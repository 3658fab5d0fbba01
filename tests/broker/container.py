"""One broker from Apache's own image, through testcontainers."""

import importlib.util
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tests.broker.settings import VERSION, quick_settings


def docker_runs() -> bool:
    """Whether testcontainers is installed and has an engine to talk to."""
    if importlib.util.find_spec("testcontainers") is None:
        return False
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as engine:
            return bool(engine.ping())
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container(port: int) -> Iterator[str]:
    """Run a broker on this port of 127.0.0.1, and give its address."""
    # testcontainers' KafkaContainer runs Confluent's build and listens on every interface.
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    address = f"127.0.0.1:{port}"
    properties = quick_settings(1) | {
        "node.id": 0,
        "controller.quorum.voters": "0@localhost:9094",
        "listeners": "CLIENT://:9092,INTERNAL://:9093,CONTROLLER://:9094",
        "advertised.listeners": f"CLIENT://{address},INTERNAL://localhost:9093",
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,"
        "CONTROLLER:PLAINTEXT",
    }
    kafka = DockerContainer(f"apache/kafka:{VERSION}")
    kafka.with_bind_ports(9092, ("127.0.0.1", port))
    kafka.with_env("KAFKA_HEAP_OPTS", "-Xmx512m")
    for name, value in properties.items():
        kafka.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    kafka.waiting_for(LogMessageWaitStrategy("Kafka Server started").with_startup_timeout(120))
    with kafka:
        yield address
