"""Real Apache Kafka, for the tests and for `make kafka`. Nothing here imports pytest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tests.broker.cluster import Cluster, free_port
from tests.broker.container import container, docker_runs
from tests.broker.jars import Unavailable, class_path, compile_plugins

__all__ = ["Cluster", "Unavailable", "broker", "class_path", "compile_plugins", "free_port"]


@contextmanager
def broker() -> Iterator[str]:
    """The address of a broker: one named by the environment, a container, or the jars."""
    if address := os.environ.get("STREAMNB_TEST_KAFKA"):
        yield address
    elif docker_runs():
        with container(free_port()) as address:
            yield address
    else:
        with Cluster() as cluster:
            yield cluster.bootstrap
