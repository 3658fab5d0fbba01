"""Workers on a real broker, which each time drain a backlog of SMS, half of it labelled."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import msgspec

from benchmarks.bench_broker import CLIENTS
from benchmarks.path_inputs import labelled, with_late_labels
from benchmarks.processes import cpu_seconds
from benchmarks.report import ROUNDS, row, table
from tests.broker import broker
from tests.harness.deployment import QUICK, Deployment
from tests.harness.process import Process

BACKLOG = 400_000
PARTITIONS = 2
_WARM_UP = 5_000
_PATIENCE = 300


class Drained(NamedTuple):
    rate: float
    """Events a second."""
    micros: float
    """The CPU time of all the workers, per event."""


@contextmanager
def workers_of(
    address: str, folder: Path, client: str, count: int = 1, **sections: Any
) -> Iterator[Deployment]:
    # The default timeouts let workers stand still while a backlog is sent.
    kafka = {"properties": dict.fromkeys(QUICK) | {"heartbeat.interval.ms": 500}}
    features = {"text": "text"}
    with Deployment(address, folder, features, client, PARTITIONS, kafka=kafka, **sections) as made:
        for number in range(count):
            made.start(str(number))
        made.wait_for(lambda: all(map(_has_input, made.processes)), "each worker to have a share")
        drain(made, _WARM_UP)
        yield made


def _has_input(worker: Process) -> bool:
    return not worker.log.rpartition("info: Reading ")[2].startswith("nothing")


def drain(service: Deployment, size: int, every: int = 2, late: bool = False) -> Drained:
    """One event in `every` has a label. With `late`, that comes in a record of its own."""
    workers = service.processes
    sent = sum(end for _, end in service.outside.spans(service.input))
    for worker in workers:
        worker.freeze()
    events = labelled(size, every, first=sent)
    records = list(map(msgspec.json.encode, with_late_labels(events) if late else events))
    partitions = [number * PARTITIONS // len(records) for number in range(len(records))]
    service.send(records, partition=partitions)
    cpu, began = sum(cpu_seconds(worker.pid) for worker in workers), time.perf_counter()
    for worker in workers:
        worker.thaw()
    service.drain(_PATIENCE)
    seconds = time.perf_counter() - began
    cpu = sum(cpu_seconds(worker.pid) for worker in workers) - cpu
    return Drained(size / seconds, cpu / size * 1e6)


def workers(folder: Path) -> None:
    with broker() as address:
        _one_and_two(address, folder)


def _one_and_two(address: str, folder: Path) -> None:
    table(
        f"One and two workers, on {PARTITIONS} partitions",
        *("Client", "Workers", "Events a second", "Ratio", "µs of all workers' CPU per event"),
    )
    for client in CLIENTS:
        alone = None
        for count in 1, 2:
            with workers_of(address, folder, client, count) as service:
                rounds = [drain(service, BACKLOG) for _ in range(ROUNDS)]
            rate, micros = map(median, zip(*rounds, strict=True))
            alone = alone or rate
            row(client, count, f"{round(rate, -2):,.0f}", f"{rate / alone:.2f}×", f"{micros:.1f}")
