"""Learning from files into a state folder. Nothing in it changes before `Session.save`."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.join.join import Join
from streamnb.join.store import Store as Pending
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.pipeline.sketch import Sketch
from streamnb.state.format_2.join import migrate_file
from streamnb.state.ledger import Ledger
from streamnb.state.progress import Advance, digest_of
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store, publish

log = logging.getLogger(__name__)

_SOURCE = "files"


class Session:
    def __init__(self, store: Store, router: Router, ledger: Ledger, pending: Pending) -> None:
        self._store, self._ledger = store, ledger.detached()
        self._earlier = Sketch(ledger.rows)
        join, notes = None, pending.notes
        config = router.config
        if config.labels.window is not None:
            join = Join(config, router.targets, pending, notes.get("commit", 0), self._holds)
        self.offline = Offline(router, join, notes.get("recent_times", ()))
        self._settled = self.offline.clock.settled  # at the last save

    def _holds(self, commit: int, tenant: str) -> bool:
        return self._ledger.progress.holds(_SOURCE, commit, tenant)

    @property
    def learned_before(self) -> float | None:
        """The share of this session's examples that the model already held, if there are any."""
        return self.offline.examples.known_to(self._earlier)

    def save(self) -> Path:
        """Save the model and what is pending, both or neither."""
        join, clock = self.offline.join, self.offline.clock
        try:
            path = self._save_with(join) if join else self._store.save(self._snapshot())
        except OSError as error:
            problem = f"Cannot save a snapshot in {self._store.folder}: {error.strerror}."
            raise Fatal(f"{problem} The state is as it was.") from None
        self.offline.changed, self._settled = False, clock.settled
        return path

    def erase(self, tenant: str) -> None:
        """Once its models are dropped: rid what is pending, and every snapshot, of a tenant."""
        if self.offline.join:
            self.offline.join.erase(tenant)
        self._ledger.lineage.erased[digest_of(tenant)] = time.time()
        self._earlier = Sketch()  # its checksums do not say whose rows they are
        self.save()
        self._store.erase(self._ledger.lineage.erased)

    def _save_with(self, join: Join) -> Path:
        clock = self.offline.clock
        self.offline.give_up()
        # The next run may bring labels that this one's times have passed.
        reached = min(self._settled, clock.settled)
        while join.has_spent(reached - join.window, reached):
            join.let_go(reached - join.window, reached)
        self._ledger.progress.add(Advance(joined={_SOURCE: (join.commit, join.commit + 1)}))
        join.commit += 1
        join.store.notes |= {"commit": join.commit, "recent_times": clock.recent}
        path = self._store.save(self._snapshot(), lambda at: join.store.commit(snapshot=at.name))
        join.store.shrink()
        return path

    def _snapshot(self) -> Snapshot:
        self._ledger.rows = dict(self.offline.examples.after(self._earlier).counts)
        return Snapshot.of_all(self.offline.router.models, self._ledger)


def restored(config: Config, store: Store, learn: bool = True) -> tuple[Router, Ledger]:
    """A router on the folder's newest snapshot, or an empty one if the folder has none."""
    found = store.newest()
    if found is None:
        if store.paths():
            raise Fatal(f"Every snapshot in {store.folder} is damaged. `--fresh` starts anew.")
        return Router(config, learn=learn), Ledger()
    path, snapshot = found
    dropped = [name for name in snapshot.settings.features if name not in config.features]
    if len(dropped) == len(snapshot.settings.features):
        raise Fatal(
            f"{path} has none of this config's features, but {', '.join(map(repr, dropped))}. "
            "Mend their names, or start a new model with `--fresh`."
        )
    for name in dropped:
        log.warning("Feature %r is not in the config, so it is dropped. %s has it.", name, path)
    return Router(config, snapshot.models(Settings.of(config)), learn), snapshot.ledger


@contextmanager
def learning(config: Config, store: Store, fresh: bool = False) -> Iterator[Session]:
    path = store.folder / "pending.sqlite" if config.labels.window else None
    with store.locked(), closing(Pending(path)) as pending:
        migrate_file(pending, config)
        partial = store.folder / str(pending.notes.get("snapshot"))
        if partial.exists():  # the last save was cut off after its commit
            publish(partial)
        if fresh or not store.paths():
            # No commit's number is used twice, since the older snapshots still speak of them.
            commit = pending.notes.get("commit", 0)
            pending.clear()
            pending.notes["commit"] = commit
        for _ in pending.load():
            pass
        router, ledger = (Router(config), Ledger()) if fresh else restored(config, store)
        if ledger.log.topic_id:
            log.warning(
                "This is a service's state folder. Once files are learned here, `serve` takes "
                "the result only through `streamnb restore`."
            )
        yield Session(store, router, ledger, pending)
