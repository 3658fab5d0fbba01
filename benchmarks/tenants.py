"""Many models beside one: the cost of an event, and 10,000 tenants in a running service."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import numpy as np

from benchmarks import latency, streams
from benchmarks.bench_broker import Bench
from benchmarks.processes import peak_bytes
from benchmarks.report import ROUNDS, row, table, verdict
from streamnb.pipeline.engine import batch_rows
from streamnb.pipeline.offline import Offline
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from streamnb.tenants.models import Key
from tests.broker import broker

EVENTS = 100_000
MANY, TEXTS = 10_000, 100
TRAINED = 250
"""The other tenants are copies, which lie too far apart for a snapshot to compress them away."""
SECONDS = 17
"""After the warm-up, three snapshots fall in this time."""
RATE = 200
"""Events a second. Half of them find their tenant packed, so a worker takes only some hundreds."""
FEATURES = {"text": "text"}
TENANTS = {"events": {"tenant": "account"}}


def tenants(folder: Path) -> None:
    cost_of_an_event()
    hostile_traffic()
    many_tenants(folder)


def tickets(accounts: list[int], labelled: bool = False) -> Iterator[bytes]:
    """SMS, every second one with its labels unless all are `labelled`."""
    step = 2 if labelled else 1
    events = streams.half_labelled_events(step * len(accounts))
    for account, event in zip(accounts, list(events)[::step], strict=True):
        size = {"size": len(event["text"]) > 80} if "label" in event else {}
        yield msgspec.json.encode(event | size | {"account": f"t{account}"})


def feed(offline: Offline, values: list[bytes]) -> float:
    """Returns the µs of CPU time for each event."""
    rows, began = batch_rows(offline.router.config), time.process_time()
    for start in range(0, len(values), rows):
        batch = values[start : start + rows]
        offline.process(batch, range(len(batch)))
    return (time.process_time() - began) / len(values) * 1e6


def cost_of_an_event() -> None:
    values = list(tickets(streams.zipf(EVENTS, 300)))
    cases: dict[str, tuple[dict[str, Any], int | None]] = {
        "One model": ({}, None),
        "300 tenants": (TENANTS, 3),
        "Two label fields": ({"events": {"label": ["label", "size"]}}, 2),
    }
    rounds = [
        [feed(streams.offline_for(FEATURES, **sections), values) for sections, _ in cases.values()]
        for _ in range(ROUNDS)
    ]
    micros = list(map(median, zip(*rounds, strict=True)))
    table("Many models", "Case", "µs per event", "Ratio", "Target")
    for (title, (_, most)), own in zip(cases.items(), micros, strict=True):
        ratio = own / micros[0]
        target = verdict(f"{most}×", ratio <= most) if most else ""
        row(title, f"{own:.1f}", f"{ratio:.2f}", target)


def hostile_traffic() -> None:
    table("Beside 100 small tenants", "Traffic", "Growth of the process, MB", "Their answers")
    for kind in "made-up tenants", "one huge tenant":
        growth, same = _apart(_hostile, kind)
        row(kind, f"{growth / 1e6:.0f}", verdict("unchanged", same))


def _hostile(kind: str) -> tuple[int, bool]:
    offline = streams.offline_for(FEATURES, **TENANTS, model={"max_memory": "128MiB"})
    feed(offline, list(tickets([*range(100)] * TEXTS, labelled=True)))
    questions = list(tickets([*range(100)] * 2))[1::2]
    before, peak = offline.process(questions, range(100)).predictions, peak_bytes()
    if kind == "made-up tenants":
        for start in range(100, 100_100, 20_000):
            feed(offline, list(tickets([*range(start, start + 20_000)])))
    else:
        for batch in streams.distinct(2_000_000, classes=20):
            feed(offline, [b'{"account":"huge",' + value[1:] for value in batch])
    return peak_bytes() - peak, offline.process(questions, range(100)).predictions == before


def many_tenants(folder: Path) -> None:
    seeds = {"One model": ({}, 1), f"{MANY:,} tenants": (TENANTS, MANY)}
    values = list(tickets(streams.zipf(RATE * SECONDS, MANY)))
    table(
        f"A snapshot every 5 s, at {RATE} events a second",
        *("Case", "Snapshot, MB", "Start, s", "Peak memory, MB", "Median, ms", "p99, ms", "Ratio"),
    )
    with broker() as address:
        bench, base = Bench(address, folder), None
        for title, (sections, count) in seeds.items():
            seed = _apart(_train, folder / f"seed-{count}", sections, count)
            middle, tail, start, peak = _serve(bench, seed, sections, values)
            row(
                title,
                f"{seed.stat().st_size / 1e6:.0f}",
                verdict(f"{start:.0f}", start <= 30),
                verdict(f"{peak / 1e6:.0f}", peak <= 1e9),
                *(f"{middle:.0f}", f"{tail:.0f}"),
                verdict(f"{tail / base:.2f}", tail <= 2 * base) if base else "",
            )
            base = tail


def _train(folder: Path, sections: dict[str, Any], count: int) -> Path:
    offline = streams.offline_for(FEATURES, **sections)
    accounts = np.arange(min(count, TRAINED)).repeat(TEXTS)
    feed(offline, list(tickets(accounts.tolist(), labelled=True)))
    snapshot = Snapshot.of_all(offline.router.models)
    if count > TRAINED:
        keys = (Key(f"t{account}", "label") for account in range(count))
        snapshot = replace(snapshot, parts=dict(zip(keys, cycle(snapshot.parts.values()))))
    folder.mkdir()
    return Store(folder).save(snapshot)


def _serve(bench: Bench, seed: Path, sections: Any, values: list[bytes]) -> latency.Measured:
    state = shutil.copytree(seed.parent, bench.folder / "state")
    own = {"dir": str(state), "snapshot_every": "5s"}
    try:
        return latency.measure(bench, "streamnb", "librdkafka", values, RATE, state=own, **sections)
    finally:
        shutil.rmtree(state)


def _apart(job: Any, *arguments: Any) -> Any:
    """In a process of its own, whose memory is its own too."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()
