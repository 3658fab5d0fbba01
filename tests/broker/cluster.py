"""A cluster of Apache Kafka brokers, run from the jars on 127.0.0.1."""

import base64
import os
import random
import shutil
import signal
import socket
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tests.broker.jars import class_path
from tests.broker.node import Node
from tests.broker.settings import quick_settings

_HOST = "127.0.0.1"
_handed_out: set[int] = set()


def is_free(port: int) -> bool:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    """A port below the ephemeral range, so no outgoing connection takes it before it is bound."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw-1").removeprefix("gw"))
    first = 10_000 + 2000 * ((worker + 1) % 11)  # each test process has a range of its own
    while True:
        port = random.SystemRandom().randrange(first, first + 2000)
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port


class Cluster:
    """Brokers numbered from 0, each also a controller. `with` starts them and removes all trace.

    Every broker has the plaintext listeners CLIENT, INTERNAL and CONTROLLER.

    Args:
        properties: Broker properties, laid over the defaults.
        listeners: Further listeners and their protocols, such as `{"SECURE": "SASL_SSL"}`.
        format_args: Further arguments to `kafka-storage format`, such as `--add-scram`.
        ports: The port of each broker's CLIENT listener; by default, free ones.
        advertised_ports: Where clients are told to find those listeners: a proxy's ports.
        plugins: A folder of further classes; see `compile_plugins`.
        lone_controller: The only controller is a process of its own, which no signal reaches.
    """

    def __init__(
        self,
        brokers: int = 1,
        *,
        properties: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_args: Sequence[str] = (),
        ports: Sequence[int] = (),
        advertised_ports: Sequence[int] = (),
        plugins: Path | None = None,
        lone_controller: bool = False,
    ) -> None:
        class_path()  # raises Unavailable before anything is made
        self._properties = quick_settings(brokers) | dict(properties or {})
        self._protocols = dict.fromkeys(("CLIENT", "INTERNAL", "CONTROLLER"), "PLAINTEXT")
        self._protocols |= listeners or {}
        self._format_args = format_args
        self._plugins = plugins
        self._bound = {name: [free_port() for _ in range(brokers)] for name in self._protocols}
        self.ports = self._bound["CLIENT"] = list(ports) or self._bound["CLIENT"]
        self._advertised = self._bound | {"CLIENT": list(advertised_ports) or self.ports}
        self.bootstrap = self.address()
        self.nodes: list[Node] = []
        self._controller_port = free_port() if lone_controller else None
        self._controller: Node | None = None

    def address(self, listener: str = "CLIENT") -> str:
        """The bootstrap servers of a listener, as advertised."""
        return ",".join(f"{_HOST}:{port}" for port in self._advertised[listener])

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="streamnb-kafka-"))
        # An id that began with a dash would be read as an option.
        cluster_id = base64.urlsafe_b64encode(b"\x10" + uuid.uuid4().bytes[1:]).decode()[:22]
        try:
            if self._controller_port:
                self._controller = Node(self._folder / "controller", self._lone_controller(), None)
                self._controller.format(cluster_id, self._format_args)
                self._controller.launch()
            for number in range(len(self.ports)):
                node = Node(self._folder / str(number), self._configure(number), self._plugins)
                self.nodes.append(node)
                node.format(cluster_id, self._format_args)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        if self._controller:
            self._controller.signal(signal.SIGKILL)
        shutil.rmtree(self._folder)

    def start(self, node: int | None = None) -> None:
        """Start a broker, or all, on the data that it had, and wait until it serves."""
        for each in self._select(node):
            each.launch()
        for each in self._select(node):
            each.await_start()

    def stop(self, node: int | None = None) -> None:
        """Shut down cleanly."""
        self.signal(signal.SIGTERM, node)

    def kill(self, node: int | None = None) -> None:
        self.signal(signal.SIGKILL, node)

    def restart(self, node: int | None = None) -> None:
        self.stop(node)
        self.start(node)

    def signal(self, number: signal.Signals, node: int | None = None) -> None:
        """SIGSTOP freezes a broker and SIGCONT thaws it."""
        for each in self._select(node):
            each.signal(number)

    def _select(self, node: int | None) -> list[Node]:
        return self.nodes if node is None else [self.nodes[node]]

    def _configure(self, node: int) -> dict[str, object]:
        def urls(ports: Mapping[str, list[int]]) -> str:
            own = [name for name in ports if name != "CONTROLLER" or not self._controller_port]
            return ",".join(f"{name}://{_HOST}:{ports[name][node]}" for name in own)

        voters, roles = list(enumerate(self._bound["CONTROLLER"])), {}
        if self._controller_port:
            voters, roles = [(len(self.ports), self._controller_port)], {"process.roles": "broker"}
        return (
            {
                "node.id": node,
                "controller.quorum.voters": ",".join(f"{n}@{_HOST}:{port}" for n, port in voters),
                "listeners": urls(self._bound),
                "advertised.listeners": urls(self._advertised),
                "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            }
            | self._properties
            | roles
        )

    def _lone_controller(self) -> dict[str, object]:
        url = f"CONTROLLER://{_HOST}:{self._controller_port}"
        own = {"node.id": len(self.ports), "listeners": url, "advertised.listeners": url}
        return self._configure(0) | own | {"process.roles": "controller"}
