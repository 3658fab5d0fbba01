"""The engine on rows from files, with the state folder but without a broker."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from streamnb.config import Config
from streamnb.engine import Engine, Outcome, gc_paused
from streamnb.errors import BadEvent, Fatal
from streamnb.events.parse import Value
from streamnb.events.sources import Sources
from streamnb.labels.arrivals import unmatched
from streamnb.labels.clock import FileClock
from streamnb.labels.inline import InlineJoin
from streamnb.labels.join import Join
from streamnb.labels.pending import Pending
from streamnb.model.settings import Settings
from streamnb.state.ledger import Ledger
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store, publish

log = logging.getLogger(__name__)

_SOURCE = "files"


class Unmatched(BadEvent):
    """A label's window may end long after its file has, so this names the file."""

    def __init__(self, fault: BadEvent, file: str) -> None:
        super().__init__(fault.reason, fault.message)
        self.file = file


class Result(NamedTuple):
    predictions: list[bytes]
    dead_letters: list[tuple[int, BadEvent]]
    """Each with its line."""
    usable: int


class Offline:
    """With `labels.window`, what is pending lies in `pending`, by default a temporary file."""

    def __init__(
        self, engine: Engine, ledger: Ledger | None = None, pending: Pending | None = None
    ) -> None:
        self.engine = engine
        # Learning from files takes the model out of step with any model log.
        self._ledger = Ledger(joined=ledger.joined if ledger else {})
        self._inline: InlineJoin | None = None
        self.unsaved = False
        if engine.config.labels.window is not None and engine.learn:
            pending = pending or Pending(None)
            notes = pending.notes()
            place = int(notes.get("place", 0))

            def holds(taught: int) -> bool:
                return taught >= place or self._ledger.holds(_SOURCE, taught)

            join = Join(engine.config, pending, holds)
            clock = FileClock(join.window, notes.get("newest"), notes.get("doubted"))
            self._inline = InlineJoin(engine, join, place, clock)

    def outcomes(
        self, values: Sequence[Value], lines: Sequence[int], file: str = ""
    ) -> Iterator[tuple[int, Outcome]]:
        """Outcomes, each with the row of `values` at which its events start."""
        if self._inline is None:
            outcome = self.engine.process(self.engine.read(values))
            self.unsaved |= bool(outcome.batch.weights.any())
            yield 0, outcome
        else:
            self.unsaved = True
            yield from self._inline.process(values, lines, file)

    def unmatched(self) -> list[tuple[int, BadEvent]]:
        """The labels whose window has ended since the last call, each with its line."""
        if self._inline is None:
            return []
        labels, self._inline.unmatched = self._inline.unmatched, []
        return [
            (original.offset, Unmatched(unmatched(self.engine.config, id), original.topic))
            for id, _, original in labels
        ]

    @gc_paused()
    def process(self, values: Sequence[Value], lines: Sequence[int], file: str = "") -> Result:
        predictions = []
        faults: dict[int, BadEvent] = {}
        for first, outcome in self.outcomes(values, lines, file):
            sources = Sources.lines(lines[first : first + len(outcome.events)])
            predictions += self.engine.encode(outcome, sources)
            faults |= {first + row: fault for row, fault in outcome.events.faults.items()}
        dead_letters = [(lines[row], faults[row]) for row in sorted(faults)]
        return Result(predictions, dead_letters + self.unmatched(), len(values) - len(faults))

    def save(self, store: Store) -> Path:
        """Save the model and what is pending, both or neither."""
        inline, self.unsaved = self._inline, False
        if inline is None:
            return store.save(Snapshot.of(self.engine.model, self._ledger))
        self._ledger.cover(_SOURCE, inline.place, inline.place + 1)
        inline.place += 1

        def commit(partial: Path) -> None:
            inline.join.pending.note(newest=inline.clock.newest, doubted=inline.clock.doubted)
            inline.join.pending.commit(place=inline.place, snapshot=partial.name)

        return store.save(Snapshot.of(self.engine.model, self._ledger), commit)


def restored(config: Config, store: Store) -> tuple[Engine, Ledger]:
    """An engine on the folder's newest snapshot, or an empty one if the folder has none."""
    found = store.newest()
    if found is None:
        if store.paths():
            raise Fatal(f"Every snapshot in {store.folder} is damaged. `run --fresh` starts anew.")
        return Engine(config), Ledger()
    path, snapshot = found
    dropped = [name for name in snapshot.settings.features if name not in config.features]
    if len(dropped) == len(snapshot.settings.features):
        raise Fatal(
            f"{path} has none of this config's features, but {', '.join(map(repr, dropped))}. "
            "Mend their names, or start a new model with `run --fresh`."
        )
    for name in dropped:
        log.warning("Feature %r is not in the config, so it is dropped. %s has it.", name, path)
    return Engine(config, snapshot.model(Settings.of(config))), snapshot.ledger


@contextmanager
def learning(config: Config, store: Store, fresh: bool = False) -> Iterator[Offline]:
    """Take up the state in a folder. Nothing in it changes before `Offline.save`."""
    with store.locked():
        path = store.folder / "pending.sqlite" if config.labels.window else None
        with closing(Pending(path, durable=True)) as pending:
            partial = store.folder / str(pending.notes().get("snapshot"))
            if partial.exists():  # the last save was cut off after its commit
                publish(partial)
            if fresh or not store.paths():
                # Places are never used twice, since the older snapshots still speak of them.
                place = pending.notes().get("place", 0)
                pending.clear()
                pending.note(place=place)
            engine, ledger = (Engine(config), None) if fresh else restored(config, store)
            if ledger and ledger.log:
                log.warning(
                    "This is a service's state folder. Once files are learned here, `serve` takes "
                    "the result only through `streamnb restore`."
                )
            yield Offline(engine, ledger, pending)
