"""The library's connections, as its consumer and producer take them through `kafka_client`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kafka.errors import KafkaConnectionError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from streamnb.errors import Fatal
from streamnb.kafka.kafka_python.errors import translate

Note = Callable[[Exception | None], None]


def bootstrapped(options: dict[str, Any], note: Note) -> Any:
    """Connect. `note` hears how each attempt ends, now and later."""
    selector = NetworkSelector(**options)
    manager = _Manager(selector, options, note)
    client = _Client(selector, manager)
    timeout_ms = options["bootstrap_timeout_ms"]
    try:
        # Bounded twice, since the TLS handshake ignores the inner timeout.
        manager.run(manager.wait_for, manager.bootstrap_async(timeout_ms), timeout_ms)
    except BaseException:
        client.close()
        raise
    return client


class _Client(KafkaNetClient):  # type: ignore[misc]
    def await_ready(self, node_id: object, timeout_ms: float) -> bool:
        # On False the producer looks for its coordinator anew and tries again. On the error, it
        # drops the request, so that every restart of a broker would cost a transaction.
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except KafkaConnectionError:
            return False


class _Manager(KafkaConnectionManager):  # type: ignore[misc]
    """Tells why a connection failed. The library would retry, and then report a timeout."""

    def __init__(self, selector: Any, options: dict[str, Any], note: Note) -> None:
        super().__init__(selector, **options)
        self._note = note
        self._refusal: Exception | None = None
        # The constructors accept both options, but do not pass them on to here.
        self.cluster.config.update(allow_auto_create_topics=False, retry_backoff_ms=25)

    async def _connect(self, node: Any, conn: Any, **options: Any) -> None:
        conn.init_future.add_callback(lambda _: self._note(None))
        conn.init_future.add_errback(self._failed)
        await super()._connect(node, conn, **options)

    async def _build_transport(self, node: Any, **options: Any) -> Any:
        transport = await super()._build_transport(node, **options)
        transport._sock_recv = partial(_data_before_hang_up, transport._sock_recv)
        return transport

    def _failed(self, failure: Exception) -> None:
        self._note(failure)
        if isinstance(translate(failure, "", "", ""), Fatal):
            self._refusal = failure

    def maybe_raise_auth_failure(self, node_id: object) -> None:
        if self._refusal is not None and not self.bootstrapped:
            raise self._refusal
        super().maybe_raise_auth_failure(node_id)


def _data_before_hang_up(receive: Callable[[], tuple[bytes, object]]) -> tuple[bytes, object]:
    """A broker says "wrong password" and hangs up. Reading both at once, the library keeps only
    the hang-up. The next read finds that again."""
    data, error = receive()
    return data, None if data else error
