"""Traffic that flows in the background, for as long as it is not held."""

import threading
from contextlib import contextmanager


class Load:
    def __init__(self, deployment, traffic):
        self._deployment = deployment
        self.source = traffic.some
        """Called for the next few records."""
        self._turn, self._over = threading.RLock(), threading.Event()
        self._error = None
        self._thread = threading.Thread(target=self._flow, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        self._over.set()
        self._thread.join()
        if self._error:
            raise self._error

    @contextmanager
    def held(self):
        with self._turn:
            yield

    def send(self, records):
        keys, values, timestamps = map(list, zip(*records, strict=True))
        self._deployment.send(values, key=keys, timestamp=timestamps)

    def _flow(self):
        try:
            while not self._over.wait(0.2):
                with self._turn:
                    self.send(self.source(20))
        except Exception as error:
            self._error = error
