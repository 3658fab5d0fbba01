"""A broker, and the processes that are measured against it."""

import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.processes import PEERS_PYTHON
from tests.support import write_config

CLIENTS = "kafka-python", "librdkafka"


class Bench:
    """Every topic has one partition, and every entrant one process."""

    def __init__(self, address: str, folder: Path) -> None:
        self.address, self.folder = address, folder
        self.admin = AdminClient({"bootstrap.servers": address, "log_level": 0})

    def topic(self, suffix: str) -> str:
        name = f"bench-{uuid.uuid4().hex[:8]}-{suffix}"
        self.admin.create_topics([NewTopic(name, 1, 1)])[name].result()
        return name

    def producer(self) -> Producer:
        return Producer(
            {"bootstrap.servers": self.address, "linger.ms": 1, "acks": 1, "log_level": 0}
        )

    def consumer(self, group: str, topic: str | None = None) -> Consumer:
        settings = {
            "bootstrap.servers": self.address,
            "group.id": group,
            "enable.auto.commit": False,
        }
        consumer = Consumer(settings)
        if topic is not None:
            consumer.assign([TopicPartition(topic, 0, 0)])
        return consumer

    @contextmanager
    def running(
        self, kind: str, client: str, source: str, **sections: Any
    ) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
        """The entrant's name, which is its group, and its process."""
        name = self.topic("predictions").removesuffix("-predictions")
        command: list[Any] = [sys.executable, "-m"]
        if kind == "streamnb":
            kafka = {"bootstrap_servers": self.address, "client": client, "input_topics": [source]}
            config = write_config(self.folder, {"text": "text"}, name, kafka=kafka, **sections)
            command += ["streamnb", "serve", "-c", config]
        elif kind == "copy loop":
            command += ["benchmarks.copy_loop", client, self.address, source, name]
        else:
            command = [PEERS_PYTHON, "-m", "benchmarks.peers.quix", self.address, source, name]
        log = self.folder / f"{name}.log"
        with log.open("wb") as errors, subprocess.Popen(command, stderr=errors) as process:
            try:
                yield name, process
            except BaseException:
                print(log.read_text(), file=sys.stderr)
                raise
            finally:
                process.kill()
