"""/metrics, /livez and /readyz. Each connection has a thread, so a slow one holds up no other."""

import logging
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any, cast

from prometheus_client import MetricsHandler

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.monitoring.metrics import registry_of
from streamnb.service.status import Status
from streamnb.service.watchdog import patience

log = logging.getLogger(__name__)

_MOST_CONNECTIONS = 64
_LONGEST_REQUEST = 10.0
"""Seconds from accepting a connection to closing it, however steadily its bytes trickle."""


@contextmanager
def monitored(config: Config, status: Status) -> Iterator[None]:
    """Answer on `http.listen`, if it is set."""
    if not (listen := config.http.listen):
        yield
        return
    try:
        server = _Server(listen, config, status)
    except (OSError, UnicodeError) as error:
        raise Fatal(
            f"Cannot listen on {listen}: {getattr(error, 'strerror', error)}. Choose another "
            "address, with http.listen or STREAMNB_HTTP__LISTEN."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        address = f"{listen.rpartition(':')[0]}:{server.server_address[1]}"
        log.info("Serving /metrics, /livez and /readyz on %s", address)
        try:
            yield
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    """When full it drops the oldest connection, so that idle ones cannot shut a probe out."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, listen: str, config: Config, status: Status) -> None:
        self.status, self.registry = status, registry_of(config, status)
        self.stalled = patience(config) / 2  # so that /livez fails before the watchdog acts
        self._deadlines: dict[socket.socket, float] = {}  # the oldest first
        self._lock = threading.Lock()
        host, _, port = listen.rpartition(":")
        self.address_family, *_, address = socket.getaddrinfo(
            host.strip("[]") or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        super().__init__(cast(tuple[str, int], address), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._lock:
            if len(self._deadlines) >= _MOST_CONNECTIONS:
                self._drop(next(iter(self._deadlines)))
            self._deadlines[request] = time.monotonic() + _LONGEST_REQUEST
        super().process_request(request, client_address)

    def service_actions(self) -> None:
        now = time.monotonic()
        with self._lock:
            for connection, deadline in list(self._deadlines.items()):
                if now > deadline:
                    self._drop(connection)

    def close_request(self, request: Any) -> None:
        with self._lock:
            self._deadlines.pop(request, None)
        super().close_request(request)

    def _drop(self, connection: socket.socket) -> None:
        """This wakes the connection's thread, which then closes it."""
        del self._deadlines[connection]
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, *_: object) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no news
            log.exception("Could not answer an HTTP request")


class _Handler(MetricsHandler):
    server: _Server
    timeout = _LONGEST_REQUEST  # for a connection that outlives the server

    def do_GET(self) -> None:
        status = self.server.status
        match self.path.partition("?")[0]:
            case "/metrics":
                self.registry = self.server.registry
                super().do_GET()
            case "/livez":
                quiet = time.monotonic() - status.beat
                self._probe(
                    quiet < self.server.stalled, f"the loop has not turned for {quiet:.0f} s"
                )
            case "/readyz":
                self._probe(status.ready, "waiting for Kafka, or restoring the model")
            case _:
                self._reply(HTTPStatus.NOT_FOUND, "try /metrics, /livez or /readyz")

    def _probe(self, passed: bool, otherwise: str) -> None:
        if passed:
            self._reply(HTTPStatus.OK, "ok")
        else:
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE, otherwise)

    def _reply(self, code: HTTPStatus, text: str) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())
