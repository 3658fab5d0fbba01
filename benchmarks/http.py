"""The time that `streamnb api` takes to answer, and how many it can answer, on loopback."""

import asyncio
import http.client
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import streams
from benchmarks.bench_broker import CLIENTS, Bench
from benchmarks.report import ROUNDS, row, table
from streamnb import Classifier
from tests import datasets
from tests.broker import broker, free_port
from tests.monitoring.running import get, process, scrape, until
from tests.support import write_config

RATE = 500
CALLERS = 32
WARM_UP, SECONDS = 1, 5
EVENT_RATE = 1000
"""Of what the worker reads meanwhile, half of it labelled."""
QUESTIONS = 1000


def api(folder: Path) -> None:
    paced = "Median, ms", "p99, ms", "Worst, ms", "CPU a request, ms"
    table("HTTP API", "Model", *paced, f"Requests a second, from {CALLERS} callers")
    model = Classifier({"text": "text"})
    model.learn(datasets.sms())
    model.save(folder / "sms")
    with _running(folder, "snapshot", "--snapshot", folder / "sms") as port:
        _report("a snapshot", port)
        _report("a snapshot, ten events a request", port, events=10)
    with broker() as address:
        bench = Bench(address, folder)
        for client in CLIENTS:
            source, kafka = bench.topic("events"), {"bootstrap_servers": address, "client": client}
            with (
                bench.running("streamnb", client, source) as (name, _),
                _running(folder, name, kafka=kafka) as port,
                _teaching(bench, source),
            ):
                until(lambda port=port: scrape(port)["api_model_examples"] > EVENT_RATE)
                _report(f"following a worker that learns, {client}", port)


@contextmanager
def _running(folder: Path, name: str, *options: Any, **sections: Any) -> Iterator[int]:
    home, port = folder / f"api-{name}", free_port()
    home.mkdir()
    sections["api"] = {"listen": f"127.0.0.1:{port}"}
    config = write_config(home, {"text": "text"}, name, **sections)
    with process([sys.executable, "-m", "streamnb", "api", "-c", config, *options], home / "log"):
        until(lambda: get(port, "/readyz")[0] == 200)
        yield port


@contextmanager
def _teaching(bench: Bench, source: str) -> Iterator[None]:
    stop, producer = threading.Event(), bench.producer()
    values = list(streams.half_labelled(EVENT_RATE * 3 * ROUNDS * (WARM_UP + SECONDS)))
    tenth = EVENT_RATE // 10

    def send() -> None:
        for start in range(0, len(values), tenth):
            for value in values[start : start + tenth]:
                producer.produce(source, value)
            if stop.wait(0.1):
                break
        producer.flush()

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _report(title: str, port: int, events: int = 1) -> None:
    rounds = [_measure(port, events) for _ in range(ROUNDS)]
    middle, tail, worst, cpu = map(median, zip(*rounds, strict=True))
    most = median(asyncio.run(_capacity(port, events)) for _ in range(ROUNDS))
    row(title, f"{middle:.2f}", f"{tail:.2f}", f"{worst:.1f}", f"{cpu:.2f}", f"{most:,.0f}")


def _bodies(events: int) -> list[bytes]:
    alone = list(streams.half_labelled(2 * QUESTIONS))[1::2]
    if events == 1:
        return alone
    return [b"[%s]" % b",".join(islice(cycle(alone), n, n + events)) for n in range(QUESTIONS)]


async def _capacity(port: int, events: int) -> float:
    """Each caller asks again at once. An HTTP library would take more CPU than the server does."""
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    requests = cycle(head % len(body) + body for body in _bodies(events))
    deadline = time.perf_counter() + SECONDS

    async def call() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        answers = 0
        with closing(writer):
            while time.perf_counter() < deadline:
                writer.write(next(requests))
                headers = await reader.readuntil(b"\r\n\r\n")
                [length] = re.findall(rb"(?s)^HTTP/1.1 200 .*Content-Length: (\d+)", headers)
                await reader.readexactly(int(length))
                answers += 1
        return answers

    return sum(await asyncio.gather(*(call() for _ in range(CALLERS)))) / SECONDS


def _measure(port: int, events: int) -> tuple[float, float, float, float]:
    """A wait counts from when its request was due, so a slow answer also delays those after it."""
    bodies, waits = _bodies(events), []
    before, began = scrape(port)["process_cpu_seconds_total"], time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        for number in range(RATE * (WARM_UP + SECONDS)):
            due = began + number / RATE
            time.sleep(max(0, due - time.perf_counter()))
            connection.request("POST", "/predict", bodies[number % QUESTIONS])
            response = connection.getresponse()
            assert response.status == 200 and response.read()
            waits.append(1000 * (time.perf_counter() - due))
            if waits[-1] > 1000 * SECONDS:  # it cannot keep up, as the figures will show
                break
    cpu = 1000 * (scrape(port)["process_cpu_seconds_total"] - before) / len(waits)
    measured = waits[min(RATE * WARM_UP, len(waits) - 1) :]
    middle, tail, worst = np.percentile(measured, [50, 99, 100]).tolist()
    return middle, tail, worst, cpu
