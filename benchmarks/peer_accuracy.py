"""The peers' test-then-train accuracy. It depends on neither streamnb nor the machine."""

import json
import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.processes import PEERS_PYTHON
from benchmarks.report import row, table
from benchmarks.streams import TITLES
from tests.datasets import FEATURES, LOAD

_LOSSES = {"squared": "", "logistic": "--loss_function logistic"}
_WORD_PAIRS = {f"{loss}, pairs": f"{more} --ngram 2 -b 22" for loss, more in _LOSSES.items()}
"""In the default 18 bits, pairs collide so often that they do harm."""


def peer_accuracy(folder: Path) -> None:
    paths = [folder / name for name in TITLES]
    for path in paths:
        path.write_text(json.dumps([FEATURES[path.name], LOAD[path.name]()]))
    peers: dict[str, Callable[[Path], str]] = {
        "Vowpal Wabbit, at its best setting": _best_vowpal_wabbit,
        "River's naive Bayes": lambda path: f"{_accuracy('bayes', path):.1f}",
        "River's adaptive Hoeffding tree": partial(_on_tables, "tree"),
        "River's adaptive random forest": partial(_on_tables, "forest"),
    }
    table("The peers' accuracy, test-then-train, in %", "Classifier", *TITLES.values())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for title, measure in peers.items():
            row(title, *pool.map(measure, paths))


def _accuracy(peer: str, path: Path, *options: str) -> float:
    command = [PEERS_PYTHON, "-m", "benchmarks.peers.accuracy", peer, path, *options]
    return 100 * float(subprocess.check_output(command))


def _is_text(path: Path) -> bool:
    return "text" in FEATURES[path.name]


def _on_tables(peer: str, path: Path) -> str:
    return "" if _is_text(path) else f"{_accuracy(peer, path):.1f}"


def _best_vowpal_wabbit(path: Path) -> str:
    settings = _LOSSES | _WORD_PAIRS if _is_text(path) else _LOSSES
    found = {name: _accuracy("vowpal_wabbit", path, options) for name, options in settings.items()}
    best = max(found, key=found.__getitem__)
    return f"{found[best]:.1f} ({best})"
