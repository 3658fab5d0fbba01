"""Stopping a worker at an exact step. `install` runs in the worker, and wraps its functions.

A trap is a file, named for its step, that holds an action. The first worker to get there takes the
file by renaming it, so one alone is caught.
"""

import os
import pkgutil
import resource
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

from streamnb.kafka.admin import AdminClient
from streamnb.kafka.librdkafka import producers
from streamnb.service import topics
from streamnb.state import store

_FOLDER = "STREAMNB_TEST_TRAPS"
COMMIT = "learned", "records stored", "offsets sent", "committed"
SNAPSHOT = "snapshot begun", "snapshot synced", "snapshot renamed"
CHECKPOINT = "chunks stored", "pointer stored", "log trimmed"

_KAFKA_PYTHON = "streamnb.kafka.kafka_python.transactor:TransactionalProducer"
_LIBRDKAFKA = "streamnb.kafka.librdkafka.producers:Producer"
_WRAPPED = [  # where, which function, the step before it, and the step after it
    ("streamnb.service.worker:Worker", "_commit", "learned", None),
    (_KAFKA_PYTHON, "_send_offsets", "records stored", "offsets sent"),
    (_LIBRDKAFKA, "send_offsets_to_transaction", "records stored", "offsets sent"),
    ("streamnb.service.log.replica:Replica", "committed", "committed", None),
    ("streamnb.join.store:Store", "commit", "index written", None),
    ("streamnb.state.store", "publish", "snapshot synced", "snapshot renamed"),
    ("streamnb.service.log.checkpoints", "encode_pointer", "chunks stored", None),
    ("streamnb.service.log.checkpoints", "trim", "pointer stored", None),
    ("streamnb.service.log.checkpoints", "load", "loading checkpoint", "checkpoint loaded"),
    ("streamnb.service.worker", "resume_offsets", None, "taking over"),
    ("streamnb.service.join.partition:JoinPartition", "rebuild", None, "rebuilding"),
]


def launcher(folder):
    """Arguments by which a `Deployment` starts a process that heeds the traps in this folder."""
    return {"env": {_FOLDER: str(folder)}, "prelude": f"{__name__}:install"}


def install():
    # A limit on the size of files stands in for a full disk, so the log must go through a pipe.
    os.dup2(subprocess.Popen("cat", stdin=subprocess.PIPE).stdin.fileno(), 2)
    topics._LARGEST_PIECE = 2048  # so that small lessons and checkpoints, too, come in pieces
    producers.Producer = type("Producer", (producers.Producer,), {})
    for where, name, before, after in _WRAPPED:
        owner = pkgutil.resolve_name(where)
        setattr(owner, name, _between(before, getattr(owner, name), after))
    write, delete = store.write_beside, AdminClient.delete_before
    AdminClient.delete_before = lambda client, partition, offset: _between(
        None, delete, "log trimmed" if partition.topic.endswith("-model") else None
    )(client, partition, offset)
    store.write_beside = lambda path, snapshot: write(path, _interrupted(snapshot))


def _between(before, function, after):
    def wrapped(*arguments, **options):
        _reach(before)
        result = function(*arguments, **options)
        _reach(after)
        return result

    return wrapped


def _interrupted(snapshot):
    def encode():
        *body, checksum = snapshot.encode()
        yield from body
        _reach("snapshot begun")
        yield checksum

    return SimpleNamespace(encode=encode)


def _reach(step):
    folder = Path(os.environ[_FOLDER])
    try:
        action = (folder / str(step)).read_text()
        (folder / str(step)).rename(folder / f"caught {os.getpid()}")
    except FileNotFoundError:
        return
    if action == "fill the disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    else:
        signal.raise_signal(signal.Signals[action])
