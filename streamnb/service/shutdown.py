"""Stopping on SIGTERM or Ctrl-C, within a bounded time whatever the broker does."""

import logging
import os
import signal
import socket
import threading
import time

log = logging.getLogger(__name__)

GRACE = 8.0


class Stopped(BaseException):
    """The service has been asked to stop."""


def on_signals() -> threading.Event:
    """An event that a signal sets. If the process still runs GRACE seconds later, it is ended."""
    stop, (receiver, sender) = threading.Event(), socket.socketpair()

    def watch() -> None:
        # Python runs a handler only between two steps of the main thread, which may be stuck in a
        # client library. The byte that the signal writes to this socket comes at once.
        with receiver, sender:
            receiver.recv(1)
            stop.set()
            time.sleep(GRACE)
            log.warning("Stopping without waiting any longer. All that was committed is in Kafka")
            os._exit(0)

    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=watch, daemon=True).start()
    return stop
