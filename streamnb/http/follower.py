"""Following the model log, without writing to Kafka and without holding up an answer.

There are two copies of the model. One answers while the other learns what has arrived, and then
they change places. So a request never waits for a lesson or a reset, nor sees one half done.
"""

import logging
import threading
import time
from contextlib import closing, suppress

from streamnb.config import Config
from streamnb.errors import Fatal, Transient
from streamnb.http.predictor import Predictor
from streamnb.kafka.connect import connect
from streamnb.service import watchdog
from streamnb.service.connection import Connection, Stall
from streamnb.service.log.reading import caught_up, model_topics
from streamnb.service.shutdown import Stopped
from streamnb.service.status import Status

log = logging.getLogger(__name__)

_STEP_EVERY = 0.025
_PROBE_EVERY = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0


class Copies:
    """The two replicas, for as long as one connection lasts."""

    def __init__(self, connection: Connection, predictor: Predictor) -> None:
        self._connection, self._predictor = connection, predictor
        self._stall = Stall(connection.client, connection.topics.log)
        self._agreed = True
        self._answering = caught_up(connection)
        self._hand_over()  # first, which frees the copy of an earlier connection
        self._learning = caught_up(connection)

    def step(self) -> None:
        self._learning.follow()
        if self._learning.ledger.log.offset > self._answering.ledger.log.offset:
            self._answering, self._learning = self._learning, self._answering
            self._hand_over()

    def probe(self) -> int:
        """Notice a broker or topic that is gone. Returns how many offsets are yet to be read."""
        topics, offset = self._connection.topics, self._answering.ledger.log.offset
        topics.refresh(self._connection.client)
        end = self._connection.end(topics.log)
        self._stall.check(offset, end)
        return max(end - offset, 0)

    def _hand_over(self) -> None:
        replica = self._answering
        if self._agreed and not replica.agrees:
            log.warning("The workers' [features] and [model] differ from the config. Using theirs")
        self._agreed = replica.agrees
        self._predictor.use(replica.router.config, replica.models)


class Follower:
    """`status.ready` says whether it is following. The predictor keeps its model when it is not."""

    def __init__(
        self, config: Config, predictor: Predictor, status: Status, stop: threading.Event
    ) -> None:
        self._config, self._predictor, self._status, self._stop = config, predictor, status, stop

    def run(self) -> None:
        """Returns once `stop` is set. Raises `Fatal` only while there is no model to use."""
        with watchdog.watched(self._status, watchdog.patience(self._config)), suppress(Stopped):
            pause = _FIRST_PAUSE
            while True:
                try:
                    self._follow()
                except (Fatal, Transient) as error:
                    if isinstance(error, Fatal) and not self._predictor.ready:
                        raise
                    pause = _FIRST_PAUSE if self._status.ready else min(2 * pause, _LONGEST_PAUSE)
                    self._status.recoveries += self._status.ready
                    self._status.ready = False
                    level = logging.ERROR if isinstance(error, Fatal) else logging.WARNING
                    log.log(level, "%s. Trying again in %g s", str(error).rstrip("."), pause)
                self._stop.wait(pause)

    def _follow(self) -> None:
        self._pulse()
        with closing(connect(self._config)) as client:
            topics = model_topics(client, self._config)
            copies = Copies(Connection(client, topics, self._pulse), self._predictor)
            log.info("Following a model of %s examples", f"{self._predictor.examples:,}")
            self._status.ready, next_probe = True, 0.0
            while True:
                self._pulse()
                copies.step()
                if time.monotonic() >= next_probe:
                    self._status.lag = {topics.log: copies.probe()}
                    next_probe = time.monotonic() + _PROBE_EVERY
                self._stop.wait(_STEP_EVERY)

    def _pulse(self) -> None:
        self._status.beat = time.monotonic()
        if self._stop.is_set():
            raise Stopped
