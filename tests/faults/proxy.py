"""A proxy on loopback in front of one broker, which cuts all connections at a chosen request."""

import socket
import threading
import time
from contextlib import suppress

from tests.broker import free_port

REQUESTS = {"Produce": 0, "TxnOffsetCommit": 28, "EndTxn": 26}


class Proxy:
    def __init__(self):
        self.port, self.broker_port = free_port(), free_port()
        self.has_cut = threading.Event()
        self._plan, self._down_until = None, 0.0
        self._sockets = set()

    def __enter__(self):
        self._server = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut([self._server, *self._sockets])
        self._server.close()

    def cut(self, request, delivered, seconds):
        """Lose the next such request, or only its answer, and then stay down for a while."""
        self.has_cut.clear()
        self._plan = REQUESTS[request], delivered, seconds

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.socket() as broker:
            pair = {client, broker}
            try:
                broker.connect(("127.0.0.1", self.broker_port))
                for each in pair:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets |= pair
                threading.Thread(target=_answers, args=[broker, client], daemon=True).start()
                self._requests(client, broker)
            finally:
                self._sockets -= pair
                _shut([client])

    def _requests(self, client, broker):
        with client.makefile("rb") as stream:
            while (size := stream.read(4)) and time.monotonic() >= self._down_until:
                request, plan = stream.read(int.from_bytes(size)), self._plan
                if plan and int.from_bytes(request[:2]) == plan[0]:
                    self._plan, self._down_until = None, time.monotonic() + plan[2]
                    _shut(self._sockets - {broker})
                    if plan[1]:
                        broker.sendall(size + request)
                        time.sleep(0.2)  # a broker drops the request of a client that has gone
                    self.has_cut.set()
                    return
                broker.sendall(size + request)


def _answers(broker, client):
    with suppress(OSError):
        while data := broker.recv(1 << 16):
            client.sendall(data)
    _shut([client, broker])


def _shut(sockets):
    for each in list(sockets):
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
