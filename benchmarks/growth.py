"""How time and memory grow. Each case runs in a process of its own, on synthetic events."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from benchmarks import streams
from benchmarks.report import ROUNDS, row, table
from streamnb.pipeline.engine import BATCH_ROWS
from streamnb.pipeline.offline import Offline
from streamnb.warm_up import warm_up

T = TypeVar("T")
_PUBLISH_ALL = {"predict_labelled": True}


def _apart(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn"), warm_up) as pool:
        return pool.submit(function, *arguments).result()


def _resident(field: str = "VmRSS") -> float:
    """In megabytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def _feed(offline: Offline, batches: Iterable[list[bytes]]) -> float:
    """CPU microseconds per event."""
    spent = events = 0.0
    for batch in batches:
        began = time.process_time()
        offline.process(batch, range(len(batch)))
        spent, events = spent + time.process_time() - began, events + len(batch)
    return spent / events * 1e6


def _stream(events: int, vocabulary: int) -> tuple[float, int, float]:
    offline, before = streams.offline_for({"text": "text"}, output=_PUBLISH_ALL), _resident()
    micros = _feed(offline, streams.synthetic(events, vocabulary))
    return micros, offline.router.models.only.sizes()["text"].values, _resident() - before


def scaling(folder: Path) -> None:
    table("Growth", "Events", "Tokens learned", "µs per event", "Ratio", "Memory added, MB")
    usual = None
    for case in (100_000, 50_000), (1_000_000, 50_000), (1_000_000, 500_000):
        micros, tokens, memory = map(
            median, zip(*(_apart(_stream, *case) for _ in range(ROUNDS)), strict=True)
        )
        usual = usual or micros
        row(
            f"{case[0]:,}", f"{tokens:,}", f"{micros:.1f}", f"{micros / usual:.2f}", f"{memory:.0f}"
        )


def _flood(tokens: int, classes: int) -> tuple[float, float, float]:
    offline, before = streams.offline_for({"text": "text"}), _resident()
    micros = _feed(offline, streams.distinct(tokens, classes))
    return micros, _resident() - before, _resident("VmHWM") - before


def _hold(events: int) -> tuple[float, float, float]:
    """The index is a mapped file, whose cached pages count only towards the peak."""
    offline = streams.offline_for({"text": "text"}, labels={"window": "30d"})
    before, own = _resident(), _resident("RssAnon")
    _feed(offline, streams.synthetic(1000, 1000))
    event = b'{"id":"%x","text":"please call me about my card, which was declined today"}'
    ids = (range(start, min(start + BATCH_ROWS, events)) for start in range(0, events, BATCH_ROWS))
    micros = _feed(
        offline, ([event % (n * 0x9E3779B97F4A7C15 % 2**64) for n in some] for some in ids)
    )
    return micros, _resident("RssAnon") - own, _resident("VmHWM") - before


def memory(folder: Path) -> None:
    table("Memory", "Input", "µs per event", "Memory added, MB", "At the peak, MB")
    cases: dict[str, tuple[Any, ...]] = {
        "2 million distinct tokens, 2 classes": (_flood, 2_000_000, 2),
        "20 million distinct tokens, 2 classes": (_flood, 20_000_000, 2),
        "1 million distinct tokens, 1,000 classes": (_flood, 1_000_000, 1000),
        "2 million pending events, with random ids": (_hold, 2_000_000),
    }
    for title, case in cases.items():
        micros, added, peak = _apart(*case)
        row(title, f"{micros:.1f}", f"{added:.0f}", f"{peak:.0f}")
