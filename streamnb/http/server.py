"""The listening socket and its connections, on a thread of their own."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streamnb.errors import Fatal

log = logging.getLogger(__name__)

_LONGEST_IDLE = 620.0  # longer than load balancers keep theirs, so that they close first
_LONGEST_STOP = 2.0


@contextmanager
def serving(
    application: web.Application,
    listen: str,
    section: str,
    most_connections: int,
    on_drop: Callable[[], None] = lambda: None,
) -> Iterator[int]:
    """Answer requests while the block runs. Gives the port. `section` is the config's table."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = _Server(application, most_connections, on_drop)
    try:
        port = asyncio.run_coroutine_threadsafe(server.start(listen, section), loop).result()
        log.info("Listening on %s:%d", listen.rpartition(":")[0], port)
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Server:
    """When full it drops the least recently used connection, so idle ones shut nobody out."""

    def __init__(
        self, application: web.Application, most_connections: int, on_drop: Callable[[], None]
    ) -> None:
        application.middlewares.append(self._noting_use)
        self._runner = web.AppRunner(
            application,
            access_log=None,
            logger=log,
            handler_cancellation=True,
            keepalive_timeout=_LONGEST_IDLE,
            shutdown_timeout=_LONGEST_STOP,
        )
        self._most_connections, self._on_drop = most_connections, on_drop
        self._listener: asyncio.Server | None = None
        self._connections: dict[Any, None] = {}  # the least recently used first

    async def start(self, listen: str, section: str) -> int:
        await self._runner.setup()
        host, _, port = listen.rpartition(":")
        try:
            self._listener = await asyncio.get_running_loop().create_server(
                self._accept, host.strip("[]") or None, int(port)
            )
        except (OSError, UnicodeError) as error:
            raise Fatal(
                f"Cannot listen on {listen}: {getattr(error, 'strerror', error)}. Choose another "
                f"address, with {section}.listen or STREAMNB_{section.upper()}__LISTEN."
            ) from None
        return int(self._listener.sockets[0].getsockname()[1])

    async def stop(self) -> None:
        if self._listener is not None:
            self._listener.close()
        await self._runner.cleanup()

    def _accept(self) -> asyncio.Protocol:
        assert self._runner.server is not None
        connection = self._runner.server()
        # The library gives it its transport on the loop's next turn, and it is open only then.
        asyncio.get_running_loop().call_later(0, self._admit, connection)
        return connection

    def _admit(self, connection: Any) -> None:
        if len(self._connections) >= self._most_connections:
            self._connections = {each: None for each in self._connections if each.transport}
        if len(self._connections) >= self._most_connections:
            idlest = next(iter(self._connections))
            del self._connections[idlest]
            idlest.transport.abort()  # closing would wait for a client that has stopped reading
            self._on_drop()
        self._connections[connection] = None

    @web.middleware
    async def _noting_use(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.protocol in self._connections:
            self._connections[request.protocol] = self._connections.pop(request.protocol)
        return await handler(request)


def _is_news(record: logging.LogRecord) -> bool:
    """A client that speaks no HTTP has had its 400, and must not fill the log."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


log.addFilter(_is_news)
