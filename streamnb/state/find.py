"""The snapshot that a user means by a path."""

from pathlib import Path

from streamnb.errors import Fatal
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store


def find_snapshot(path: Path) -> tuple[Path, Snapshot]:
    """That file, or the newest whole one in that state folder. It takes no lock."""
    return newest_in(path) if path.is_dir() else (path, Snapshot.read(path))


def newest_in(folder: Path) -> tuple[Path, Snapshot]:
    store = Store(folder)
    if found := store.newest():
        return found
    if store.paths():
        raise Fatal(f"Every snapshot in {folder} is damaged.")
    raise Fatal(
        f"There is no snapshot in {folder} yet. `streamnb run` saves one when it ends, and "
        "`streamnb serve` at each state.snapshot_every and when it stops. "
        "`streamnb inspect --group` reads a service's model from Kafka."
    )
