"""From sending an event to reading its committed prediction, at 1,000 events a second."""

import json
import shutil
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from confluent_kafka import TopicPartition

from benchmarks import streams
from benchmarks.bench_broker import CLIENTS, Bench
from benchmarks.processes import cpu_seconds, peak_bytes
from benchmarks.report import ROUNDS, row, table
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from tests.broker import broker

RATE = 1000
WARM_UP, SECONDS = 2, 5
IDLE_SECONDS = 10


class Measured(NamedTuple):
    median: float
    p99: float
    """Both in ms, over the unlabelled half of the events."""
    start: float
    """Seconds until the first prediction."""
    peak_bytes: int


def latency(folder: Path) -> None:
    with broker() as address:
        bench = Bench(address, folder)
        measure(bench, "copy loop", "librdkafka")  # warms up the broker's JVM
        table("Latency", "Client", "Service", "Median, ms", "p99, ms", "Ratio of p99")
        for client in CLIENTS:
            _compare(
                client,
                {kind: partial(measure, bench, kind, client) for kind in ("copy loop", "streamnb")},
            )
        seed = _million_tokens(folder)
        cases = {"a million tokens, no snapshot": "1h", "the same, a snapshot every 5 s": "5s"}
        for client in CLIENTS:
            _compare(
                client,
                {
                    title: partial(_seeded, bench, client, seed, every)
                    for title, every in cases.items()
                },
            )


def _compare(client: str, cases: dict[str, Any]) -> None:
    rounds = [{title: case() for title, case in cases.items()} for _ in range(ROUNDS)]
    base = None
    for title in cases:
        middle, tail = (median(each[title][k] for each in rounds) for k in (0, 1))
        row(client, title, f"{middle:.0f}", f"{tail:.0f}", f"{tail / base:.2f}" if base else "")
        base = tail


def _million_tokens(folder: Path) -> Path:
    offline = streams.offline_for({"text": "text"})
    for batch in streams.distinct(980_000):  # and the words of SMS, just short of max_values
        offline.process(batch, range(len(batch)))
    (folder / "seed").mkdir()
    return Store(folder / "seed").save(Snapshot.of_all(offline.router.models)).parent


def _seeded(bench: Bench, client: str, seed: Path, every: str) -> Measured:
    state = shutil.copytree(seed, bench.folder / f"state-{time.monotonic_ns()}")
    return measure(bench, "streamnb", client, state={"dir": str(state), "snapshot_every": every})


def measure(
    bench: Bench,
    kind: str,
    client: str,
    values: list[bytes] | None = None,
    rate: int = RATE,
    **sections: Any,
) -> Measured:
    """`values` have their places as ids, and the odd ones have no label."""
    source, producer = bench.topic("events"), bench.producer()
    values = values or list(streams.half_labelled(RATE * (WARM_UP + SECONDS)))
    sent, waits = [0.0] * len(values), dict[int, float]()

    def send() -> None:
        began = time.perf_counter()
        for id in range(2, len(values)):
            time.sleep(max(0, began + id / rate - time.perf_counter()))
            sent[id] = time.perf_counter()
            producer.produce(source, values[id])
        producer.flush()

    with (
        bench.running(kind, client, source, **sections) as (name, process),
        closing(bench.consumer("reader", f"{name}-predictions")) as reader,
    ):
        began = time.perf_counter()
        producer.produce(source, values[1])
        assert reader.poll(120) is not None, "the service did not start"
        start = time.perf_counter() - began
        threading.Thread(target=send, daemon=True).start()
        while len(values) - 1 not in waits:
            message = reader.poll(30)
            assert message is not None, "the service has stalled"
            id = json.loads(message.value())["id"]
            waits[id] = time.perf_counter() - sent[id]
        peak = peak_bytes(process.pid)
    measured = [waits[id] * 1000 for id in range(rate * WARM_UP + 1, len(values), 2)]
    return Measured(float(np.median(measured)), float(np.percentile(measured, 99)), start, peak)


def idle(folder: Path) -> None:
    with broker() as address:
        bench = Bench(address, folder)
        table("Idle", "Client", "Share of a core", "Records added to the model log")
        for client in CLIENTS:
            source, producer = bench.topic("events"), bench.producer()
            with (
                bench.running("streamnb", client, source) as (name, process),
                closing(bench.consumer("reader", f"{name}-predictions")) as reader,
            ):
                producer.produce(source, b'{"text": "hello"}')
                assert reader.poll(120) is not None, "the service did not start"
                time.sleep(2)
                log = TopicPartition(f"{name}-model", 0)
                cpu, end = cpu_seconds(process.pid), reader.get_watermark_offsets(log)[1]
                time.sleep(IDLE_SECONDS)
                share = (cpu_seconds(process.pid) - cpu) / IDLE_SECONDS
                row(client, f"{share:.1%}", reader.get_watermark_offsets(log)[1] - end)
