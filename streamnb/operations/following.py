"""Following a topic outside any group, through new partitions and broker restarts."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing

from streamnb.config import Config
from streamnb.errors import Transient
from streamnb.kafka.client import Client, Partition, Records, Topic
from streamnb.kafka.connect import connect

log = logging.getLogger(__name__)

_LOOK_AGAIN = 5.0
_PAUSE = 0.5


class Tail:
    """Reads what is committed: all that the topic holds or, if `new`, what comes from now on."""

    def __init__(self, config: Config, topic: str, new: bool) -> None:
        self._config, self._name, self._new = config, topic, new
        self._id = ""
        self._offsets: dict[Partition, int] = {}

    def records(self) -> Generator[Records, None, None]:
        """Endless. Only a broker that has answered once is waited for."""
        reached = False
        while True:
            try:
                with closing(connect(self._config)) as client:
                    reached = True
                    while True:
                        yield from self._read(client, self._wait_for_topic(client))
            except Transient as error:
                if not reached:
                    raise
                log.warning("%s Trying again.", error)
                time.sleep(_PAUSE)

    def _wait_for_topic(self, client: Client) -> Topic:
        if not (found := client.describe([self._name])):
            log.info("Waiting for the topic %s, which `streamnb serve` creates", self._name)
            self._new = False
        while not found:
            time.sleep(_PAUSE)
            found = client.describe([self._name])
        return found[self._name]

    def _read(self, client: Client, topic: Topic) -> Iterator[Records]:
        """Until the topic gains partitions, or is deleted."""
        self._place(client, topic)
        with closing(client.reader()) as reader:
            reader.seek(self._offsets)
            log.info("Watching %s. Ctrl-C stops", self._name)
            while client.describe([self._name]).get(self._name) == topic:
                deadline = time.monotonic() + _LOOK_AGAIN
                while time.monotonic() < deadline:
                    for records in reader.poll(_PAUSE, 1000):
                        self._offsets[records.partition] = records.offsets[-1] + 1
                        yield records

    def _place(self, client: Client, topic: Topic) -> None:
        partitions = [Partition(self._name, number) for number in range(topic.partitions)]
        starts, ends = client.starts(partitions), client.ends(partitions, stable=self._new)
        known = ends if self._new else self._offsets if topic.id == self._id else {}
        for partition, offset in known.items():
            if offset < starts[partition]:
                log.warning("%s has dropped records that were not yet shown", partition)
        self._offsets = {p: max(starts[p], min(known.get(p, 0), ends[p])) for p in partitions}
        self._id, self._new = topic.id, False
