"""The peers, test-then-train: their accuracy on every data set, and the forests' time."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import NamedTemporaryFile

from benchmarks import moa, streams
from benchmarks.processes import PEERS_PYTHON, one_pass
from benchmarks.report import percent_row, row, table, verdict
from benchmarks.streams import TABLES, TEXTS, TITLES
from tests.datasets import FEATURES, LOAD

_LOSSES = ["", "--loss_function logistic"]
_WORD_PAIRS = [f"{loss} --ngram 2 -b 22" for loss in _LOSSES]
"""In the default 18 bits, pairs collide so often that they do harm."""
_ADAPTIVE_FOREST, _SRP = "River's adaptive random forest", "MOA's streaming random patches"
_TARGETS = {_ADAPTIVE_FOREST: 4, _SRP: 25}

Measured = dict[str, float]
"""The accuracy, and the µs of CPU time for an event."""


@cache
def _measured(peer: str, name: str, options: str | None = None) -> Measured:
    with NamedTemporaryFile("w") as file:
        json.dump([FEATURES[name], LOAD[name]()], file)
        file.flush()
        command = [PEERS_PYTHON, "-m", "benchmarks.peers.accuracy", peer, file.name]
        command += [] if options is None else [options]
        return dict(json.loads(subprocess.check_output(command)))


def _best_vowpal_wabbit(name: str) -> Measured:
    settings = _LOSSES + _WORD_PAIRS if name in TEXTS else _LOSSES
    found = (_measured("vowpal_wabbit", name, options) for options in settings)
    return max(found, key=lambda each: each["accuracy"])


_ON_ALL: dict[str, Callable[[str], Measured]] = {
    "Vowpal Wabbit, at its best setting": _best_vowpal_wabbit,
    "River's naive Bayes": partial(_measured, "bayes"),
}
_ON_TABLES: dict[str, Callable[[str], Measured]] = {
    "LightGBM, retrained": partial(_measured, "lightgbm"),
    _SRP: cache(moa.streaming_random_patches),
    _ADAPTIVE_FOREST: partial(_measured, "forest"),
    "River's adaptive Hoeffding tree": partial(_measured, "tree"),
}


def peer_accuracy(folder: Path) -> None:
    """It depends on neither streamnb nor the machine."""
    for kind, names, peers in ("text", TEXTS, _ON_ALL), ("tables", TABLES, _ON_TABLES | _ON_ALL):
        table(f"The peers' accuracy on {kind}, in %", "Classifier", *map(TITLES.get, names), "Mean")
        for title, measure in peers.items():
            percent_row(title, [measure(name)["accuracy"] for name in names])


def forests(folder: Path) -> None:
    """streamnb also reads and writes JSON, while the peers get their rows ready."""
    table(
        "Tables, beside the online forests: µs per event, and how much faster streamnb is",
        *("Data", "streamnb", *_TARGETS),
    )
    ratios: dict[str, list[float]] = {title: [] for title in _TARGETS}
    for name in TABLES:
        path = folder / f"{name}.jsonl"
        path.write_bytes(b"\n".join(streams.public(name)))
        ours, cells = one_pass(sys.executable, "streamnb", path, name)["micros"], []
        for title in _TARGETS:
            micros = _ON_TABLES[title](name)["micros"]
            ratios[title].append(micros / ours)
            cells.append(f"{micros:,.0f} ({micros / ours:.1f}×)")
        row(TITLES[name], f"{ours:.1f}", *cells)
    means = {title: geometric_mean(each) for title, each in ratios.items()}
    row("Geometric mean", "", *(f"{mean:.1f}×" for mean in means.values()))
    row("Target", "", *(verdict(f"{n}×", means[title] >= n) for title, n in _TARGETS.items()))
