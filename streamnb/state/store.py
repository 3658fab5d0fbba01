"""The state folder: its lock, and its snapshots."""

import fcntl
import logging
import os
import re
import socket
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from streamnb.container import Damaged
from streamnb.errors import Fatal
from streamnb.state.snapshot import Snapshot

log = logging.getLogger(__name__)

KEEP_NEWEST, KEEP_HOURS, KEEP_DAYS = 3, 24, 7
_NAME = re.compile(r"\d{10}-\d{8}T\d{6}Z\.snapshot")


def write_beside(path: Path, snapshot: Snapshot) -> Path:
    """Write and sync a snapshot under a temporary name, for `publish`."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            file.writelines(snapshot.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        partial.unlink(missing_ok=True)
        raise
    return partial


def publish(partial: Path) -> Path:
    path = partial.replace(partial.with_suffix(""))
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return path


def save_as(path: Path, snapshot: Snapshot) -> None:
    """A file outside any state folder, which like those only its owner may read."""
    mask = os.umask(0o077)
    try:
        publish(write_beside(path, snapshot))
    except OSError as error:
        raise Fatal(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        os.umask(mask)


def _rid_of(path: Path, erased: Mapping[str, float]) -> Snapshot | None:
    return Snapshot.load(path).without(erased)


def _rewrite(path: Path, erased: Mapping[str, float]) -> None:
    if (snapshot := _rid_of(path, erased)) is not None:
        publish(write_beside(path, snapshot))


class Store:
    """Snapshots are named `<sequence number>-<UTC time>.snapshot`. Reading needs no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self.folder / "lock").open("a")
        except OSError as error:
            raise Fatal(
                f"Cannot use the state folder {self.folder}: {error.strerror}. "
                "Mend that, or set state.dir to a folder that can be written."
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Fatal(
                    f"Another streamnb process is using {self.folder}. Give each its own folder, "
                    "with state.dir or STREAMNB_STATE__DIR."
                ) from None
            yield

    def worker_id(self) -> str:
        """The same at each start, but another in a copy of the folder."""
        path = self.folder / "worker-id"
        if not path.exists() or not path.stat().st_size:
            path.write_text(uuid.uuid4().hex)
        where = f"{socket.gethostname()}:{self.folder.resolve()}"
        return f"{zlib.crc32(path.read_bytes()):08x}{zlib.crc32(where.encode()):08x}"

    def paths(self) -> list[Path]:
        """Newest first."""
        try:  # not by glob, which takes a folder that it may not read for an empty one
            paths = [path for path in self.folder.iterdir() if _NAME.fullmatch(path.name)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(paths, reverse=True)

    def newest(self) -> tuple[Path, Snapshot] | None:
        """The newest snapshot that is whole."""
        for path in self.paths():
            try:
                return path, Snapshot.load(path)
            except Damaged as error:
                log.warning("Passing over the damaged snapshot %s: %s", path, error)
            except FileNotFoundError:  # pruned since the listing
                continue
        return None

    def save(self, snapshot: Snapshot, commit: Callable[[Path], None] | None = None) -> Path:
        """`commit` is called with the finished file, just before it gets its name."""
        sequence = max((int(path.name[:10]) for path in self.paths()), default=0) + 1
        moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(snapshot.created))
        for leftover in self.folder.glob("*.partial"):
            leftover.unlink()
        partial = write_beside(self.folder / f"{sequence:010}-{moment}.snapshot", snapshot)
        if commit is not None:
            commit(partial)
        path = publish(partial)
        self._prune()
        return path

    def erase(self, erased: Mapping[str, float]) -> None:
        """Rewrite the snapshots that predate any of these erasures, which are as in the ledger.

        The oldest goes last, so it tells whether there is anything to do.
        """
        with suppress(Damaged):
            if all(_rid_of(path, erased) is None for path in self.paths()[-1:]):
                return
        for path in self.paths():
            try:
                _rewrite(path, erased)
            except Damaged:
                log.warning("Deleting the damaged snapshot %s, which may hold that tenant", path)
                path.unlink()

    def _prune(self) -> None:
        """Keep the newest few, and the first of each recent hour and day that has one."""
        paths = self.paths()
        kept = set(paths[:KEEP_NEWEST])
        for digits, periods in (len("20260101T00"), KEEP_HOURS), (len("20260101"), KEEP_DAYS):
            firsts = {path.name[11:][:digits]: path for path in paths}
            kept.update(list(firsts.values())[:periods])
        for path in set(paths) - kept:
            path.unlink()
