"""What `run` and `train` say of the rows that they read."""

import logging
import sys
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING

from streamnb.display import counted, learned_before, reused_ids, twins
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.pipeline.offline import DeadLetter, Offline

log = logging.getLogger(__name__)

_SHOWN = 5  # of each kind of dead letter
_place = attrgetter("file", "line")


class Tally:
    def __init__(self) -> None:
        self._rows = self._usable = self._predictions = 0
        self._kinds = Counter[str]()

    def add(
        self, rows: int, usable: int, dead_letters: list["DeadLetter"], predictions: int = 0
    ) -> None:
        for letter in dead_letters:
            self._report(letter)
        self._rows += rows
        self._usable += usable
        self._predictions += predictions

    def add_unordered(self, dead_letters: Iterable["DeadLetter"]) -> None:
        """Show the first of each kind by file and line, whatever the order in which they come."""
        first = defaultdict[str, list["DeadLetter"]](list)
        beyond = Counter[str]()
        for letter in dead_letters:
            own = first[kind := _kind_of(letter)]
            insort(own, letter, key=_place)
            beyond[kind] += len(own) > _SHOWN + 1
            del own[_SHOWN + 1 :]
        self.add(0, 0, sorted(chain(*first.values()), key=_place))
        self._kinds += beyond

    def _report(self, letter: "DeadLetter") -> None:
        (file, line, fault), kind = letter, _kind_of(letter)
        self._kinds[kind] += 1
        if self._kinds[kind] <= _SHOWN:
            print(f"{file}: line {line}: {fault.reason}: {fault.message}", file=sys.stderr)
        elif self._kinds[kind] == _SHOWN + 1:
            print(f"{file}: line {line}: {kind}: from here on, only counted", file=sys.stderr)

    def _sum_up_errors(self) -> None:
        for kind, count in self._kinds.most_common():
            if count > _SHOWN:
                print(f"{counted(count, 'row')} in all: {kind}", file=sys.stderr)

    def check(self, offline: "Offline") -> None:
        """Say what the input lacks, and fail if nothing in it was usable."""
        for absence in offline.router.absences():
            log.warning("%s", absence)
        if not self._usable:
            self._sum_up_errors()
            raise Fatal("No row was usable." if self._rows else "The input has no rows.")

    def summarise(self, offline: "Offline", predicts: bool) -> None:
        router, models = offline.router, offline.router.models
        self._sum_up_errors()
        predictions = f"{counted(self._predictions, 'prediction')}, " if predicts else ""
        holder = "The model holds" if models.settings.is_plain else "The models hold"
        whose = (
            f" of {counted(len(models.tenants), 'tenant')}" if router.config.events.tenant else ""
        )
        log.info(
            f"Read {counted(self._rows, 'row')}: {predictions}"
            f"{counted(self._kinds.total(), 'dead letter')}. "
            f"{holder} {counted(models.examples, 'example')}{whose}."
        )
        for key in () if router.config.events.tenant else models:
            for warning in twins(models.to_read(key).class_weights()):
                log.warning("%s", warning)
        if offline.reuses:
            log.warning("%s", reused_ids(offline.reuses))
        timeless = router.learn and not router.config.events.timed
        if timeless and models.settings.spec().half_life.in_seconds:
            log.warning("Without events.time, no time passes in a file, so nothing was forgotten.")


def _kind_of(letter: "DeadLetter") -> str:
    """The reason, and what the message begins with: the field, if one is at fault."""
    subject, colon, _ = letter.fault.message.partition(": ")
    return f"{letter.fault.reason}: {subject}" if colon else str(letter.fault.reason)


def warn_if_learned_twice(share: float | None) -> None:
    if share:
        advice = "To learn each once, give all the files to `train --fresh`."
        log.warning("%s, so they now count twice. %s", learned_before(share), advice)
