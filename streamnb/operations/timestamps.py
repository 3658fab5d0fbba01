"""The timestamps that `send` gives to records: their events' own times, as far as Kafka allows."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

from streamnb.display import counted
from streamnb.errors import Fatal
from streamnb.join.clock import FileClock

_EARLIEST = 1  # Kafka takes no negative time, and to librdkafka 0 means now
_TIME_TO_READ = 86_400_000


class Timestamps:
    """In epoch milliseconds. `settings` are those of the topic."""

    def __init__(self, topic: str, settings: Mapping[str, str], window: float) -> None:
        self._topic = topic
        self._clock = FileClock(window)
        deletes = "delete" in settings["cleanup.policy"]
        self._replaced = settings["message.timestamp.type"] == "LogAppendTime"
        self._retention = int(settings["retention.ms"]) if deletes and not self._replaced else -1
        self._before_1970 = 0
        self._ahead = 0

    def of(self, times: Sequence[float]) -> list[int]:
        """For the next rows' times, which are in seconds, and NaN where a row has none.

        A row without a time gets that of the rows before it, as in `run`. Before there is any, it
        gets the first that follows among these rows, or else the present.
        """
        now = time.time()
        filled = self._clock.read(np.array(times, np.float64))[0].tolist()
        first = next((each for each in filled if not math.isnan(each)), now)
        self._before_1970 += sum(each < 0 for each in times)
        self._ahead += sum(each > now for each in times)
        timestamps = []
        for each in filled:
            seconds = first if math.isnan(each) else each
            seconds = min(seconds, now)  # how far ahead a broker lets a record be, varies
            timestamps.append(max(round(seconds * 1000), _EARLIEST))
        return timestamps

    def warnings(self) -> Iterator[str]:
        """Where the windows of late labels will not run on the events' own times."""
        if self._replaced:
            yield (
                f"Topic {self._topic!r} has message.timestamp.type=LogAppendTime, so the records "
                "are stamped with the present, not with events.time."
            )
            return
        if self._before_1970:
            rows = counted(self._before_1970, "row")
            yield f"Stamped {rows} from before 1970 with 1970-01-01, Kafka's earliest time."
        if self._ahead:
            yield f"Stamped {counted(self._ahead, 'row')} from the future with the present."

    def require_kept(self, timestamp: int, line: int) -> None:
        """Retention goes by the timestamp, so Kafka would delete an old row within minutes."""
        if self._retention < 0:
            return
        age = time.time() * 1000 - timestamp
        if age > self._retention - min(self._retention / 2, _TIME_TO_READ):
            date = datetime.fromtimestamp(timestamp / 1000, UTC)
            raise Fatal(
                f"Line {line} is dated {date:%Y-%m-%d %H:%M}, and topic {self._topic!r} has "
                f"retention.ms={self._retention}, so Kafka could delete the row before it is "
                "read. Until the service has read it all, lift the limit: kafka-configs.sh "
                f"--alter --topic {self._topic} --add-config retention.ms=-1"
            )
