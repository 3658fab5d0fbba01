"""What each path costs beside the plain one: CPU time per event in the same run, at two sizes."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import Any, NamedTuple

from benchmarks import path_inputs as inputs
from benchmarks import streams
from benchmarks.bench_broker import CLIENTS
from benchmarks.processes import PEERS_PYTHON, Seconds, Stopwatch, one_pass
from benchmarks.report import ROUNDS, row, table, verdict
from benchmarks.workers import Drained, drain, workers_of
from tests.broker import broker
from tests.support import write_config
from tests.vectors.protocols import MODEL

SIZES = 10_000, 100_000
HEAVY_SIZES = 2_000, 20_000
"""For events that are large, or have many classes."""
KAFKA_SIZES = 20_000, 200_000
VECTOR_SIZES = 200, 2_000
"""For the longest texts and vectors, and for embedding."""
API_SIZES = 500, 5_000
_TEXT = {"text": "text"}
_WINDOW = {"labels": {"window": "1h"}}

Timer = Callable[[], Seconds]
"""Does the work."""
Side = Callable[[int], Timer]
"""Prepares the work for a number of events."""
Source = Callable[[int], inputs.Events]


class Case(NamedTuple):
    title: str
    against: str
    path: Side
    plain: Side
    most: float | None
    sizes: Iterable[int]
    rounds: int = ROUNDS


class Sides:
    """The ways to put events through streamnb."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.watch = folder, Stopwatch(folder)

    def close(self) -> None:
        self.watch.close()

    def engine(self, source: Source, features: Any = _TEXT, **sections: Any) -> Side:
        def prepare(size: int) -> Timer:
            path = inputs.write(_new(self.folder, "events.jsonl"), source(size))
            return partial(self.watch.engine, path, features, **sections)

        return prepare

    def command(
        self,
        words: str,
        source: Source,
        features: Any = _TEXT,
        kind: str = "jsonl",
        **sections: Any,
    ) -> Side:
        """Without `features`, the command gets no config."""

        def prepare(size: int) -> Timer:
            path = inputs.write(_new(self.folder, f"events.{kind}"), source(size))
            config = ["-c", write_config(path.parent, features, **sections)] if features else []
            return partial(self.watch.command, *words.split(), path, *config)

        return prepare


def paths(folder: Path) -> None:
    with closing(Sides(folder)) as now:
        _table("Each path against the plain one")
        for case in *_in_process(now), *_tenants_and_vectors(now):
            _compare(case)
        _pending_disk(now)


def _in_process(now: Sides) -> list[Case]:
    engine, run = now.engine, partial(now.command, "run --fresh")
    plain, in_ascii = engine(inputs.sms), engine(inputs.in_ascii)
    explained = engine(inputs.sms, output={"explain": 5})
    plain_run, window = run(inputs.sms), run(inputs.sms, **_WINDOW)
    late = run(lambda count: inputs.with_late_labels(inputs.sms(count)), **_WINDOW)
    few = partial(inputs.labelled, every=20)
    few_late = run(lambda count: inputs.with_late_labels(few(count)), **_WINDOW)
    fifty = partial(
        run, partial(inputs.numbers, columns=50), {f"x{n}": "number" for n in range(50)}
    )
    accented, long = engine(inputs.long_accented), engine(inputs.long_ascii)
    longest_html, longest = (
        engine(_longer(each)) for each in (inputs.long_html, inputs.long_ascii)
    )
    as_mail = engine(inputs.long_mail, {"text": {"type": "text", "mail": True}})
    binary, bits = (engine(inputs.flags, {"flags": kind}) for kind in ("binary", "bits"))
    thousand = partial(inputs.many_classes, classes=1000)
    evaluate = now.command("evaluate", thousand)
    return [
        Case("`output.explain = 5`", "plain", explained, plain, 3, SIZES),
        Case("4.5 kB of nested fields", "plain", engine(inputs.nested), plain, 3, HEAVY_SIZES),
        Case("`labels.window`, in `run`", "plain", window, plain_run, 2.5, SIZES),
        Case("The same, each label late", "plain", late, plain_run, 2.5, SIZES),
        Case("The same, 5% labelled, all late", "plain", few_late, run(few), 2, SIZES),
        Case("CSV, text", "JSON Lines", run(inputs.sms, kind="csv"), plain_run, 1.5, SIZES),
        Case("CSV, 50 numbers", "JSON Lines", fifty(kind="csv"), fifty(), 1.5, HEAVY_SIZES),
        Case("Greek text", "ASCII", engine(inputs.in_greek), in_ascii, 2, SIZES),
        Case("Chinese text", "ASCII", engine(inputs.in_chinese), in_ascii, 2, SIZES),
        Case("2 kB of text with three accents", "ASCII", accented, long, 2, HEAVY_SIZES),
        Case("2 kB of text as HTML", "plain", engine(inputs.long_html), long, 2, HEAVY_SIZES),
        Case("Ten times that", "plain", longest_html, longest, 2, VECTOR_SIZES),
        Case("2 kB of text with `mail`", "plain", as_mail, long, 2, HEAVY_SIZES),
        Case("A `binary` list of 100", "`bits`", binary, bits, 2, HEAVY_SIZES),
        Case("`evaluate`, 1,000 classes", "`run`", evaluate, run(thousand), 1.5, HEAVY_SIZES, 1),
    ]


def _tenants_and_vectors(now: Sides) -> list[Case]:
    engine, plain, cases = now.engine, now.engine(inputs.sms), []
    for count, most in (300, 3), (3000, None):
        many = engine(partial(inputs.with_tenants, tenants=count), events={"tenant": "account"})
        cases.append(Case(f"{count:,} tenants", "plain", many, plain, most, SIZES))
    for length, sizes in (384, HEAVY_SIZES), (3840, VECTOR_SIZES):
        vectors = engine(partial(inputs.with_vectors, dimensions=length), {"vector": "vector"})
        cases.append(Case(f"A vector of {length:,}", "plain", vectors, plain, None, sizes))
    both = _TEXT | {"meaning": {"type": "vector", "field": "text", "model": MODEL}}
    for title, source in ("SMS", inputs.sms), ("Ten times that", _longer(inputs.sms)):
        sides = engine(source, both), engine(source)
        cases.append(Case(f"{title}, embedded", "plain", *sides, None, (50, 500), 1))
    return cases


def _longer(source: Source) -> Source:
    return lambda count: inputs.ten_times(source(count))


def _new(folder: Path, name: str) -> Path:
    return Path(mkdtemp(dir=folder), name)


def _compare(case: Case) -> None:
    for side in case.path, case.plain:
        side(min(case.sizes) // 5)()  # imports and compiled code
    for size in case.sizes:
        timers = case.path(size), case.plain(size)
        rounds = [[timer().cpu for timer in timers] for _ in range(case.rounds)]
        path, plain = (median(seconds) / size * 1e6 for seconds in zip(*rounds, strict=True))
        _row(case.title, case.against, size, path, plain, case.most)


def _table(title: str) -> None:
    headings = "Path", "Against", "Events", "µs", "Against, µs", "Ratio", "Target"
    table(f"{title}, in µs of CPU per event", *headings)


def _row(
    title: str, against: str, size: int, path: float, plain: float, most: float | None
) -> None:
    target = verdict(f"{most:.2g}×", path <= most * plain) if most else ""
    row(
        title, against, f"{size:,}", f"{path:,.1f}", f"{plain:,.1f}", f"{path / plain:.2f}×", target
    )


def python_api(folder: Path) -> None:
    _table("The Python API")
    for size in API_SIZES:
        path = inputs.write(_new(folder, "sms.jsonl"), streams.public_events("sms")[:size])
        ours = one_pass(sys.executable, "python_api", path)["micros"]
        river = one_pass(PEERS_PYTHON, "river", path)["micros"]
        _row("One event a call", "River", size, ours, river, 1)


def late_labels(folder: Path) -> None:
    """On Kafka. In the plain run, half of the events bring their label."""
    table(
        "Late labels on Kafka",
        *("Client", "Labels", "Events", "Events a second", "µs of CPU per event"),
        *("Time against the plain run", "CPU against it"),
    )
    cases = {"Plain": (2, False), "Half, late": (2, True), "5%, late": (20, True)}
    with broker() as address:
        for client in CLIENTS:
            plain: dict[int, Drained] = {}
            for title, (every, late) in cases.items():
                with workers_of(address, folder, client, **(_WINDOW if late else {})) as service:
                    for size in KAFKA_SIZES:
                        rate, micros = drained = drain(service, size, every, late)
                        base = plain.setdefault(size, drained)
                        ratios = f"{base.rate / rate:.2f}×", f"{micros / base.micros:.2f}×"
                        row(client, title, f"{size:,}", f"{rate:,.0f}", f"{micros:.1f}", *ratios)


def _pending_disk(now: Sides) -> None:
    table("Disk for a pending event, with 924 classes", "Pending events", "Bytes each", "Target")
    for size in HEAVY_SIZES:
        examples = inputs.many_classes(924, classes=924)
        texts = enumerate(inputs.many_classes(size, classes=924))
        waiting = ({"id": id, "text": event["text"]} for id, event in texts)
        path = inputs.write(_new(now.folder, "events.jsonl"), chain(examples, waiting))
        config = write_config(path.parent, _TEXT, state={"dir": "state"}, **_WINDOW)
        now.watch.command("run", path, "-c", config)
        each = sum(file.stat().st_size for file in path.parent.glob("state/pending.*")) / size
        assert each, "no file of pending events was found"
        row(f"{size:,}", f"{each:,.0f}", verdict("1,000", each <= 1000))
