"""JSON bytes to JSON bytes, with no broker: each event is scored, published and learned."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks import streams
from benchmarks.report import row, table
from streamnb.state.lesson import Lesson, parts_of
from streamnb.state.progress import Advance
from tests.datasets import FEATURES
from tests.support import write_config

PEERS_PYTHON = Path(".venv-peers/bin/python").absolute()
ROUNDS = 5
_PEERS = {"river": "River", "vowpal_wabbit": "Vowpal Wabbit", "scikit_learn": "scikit-learn"}


def peers(folder: Path) -> None:
    table(
        "Beside the peers",
        "Data",
        "Classifier",
        "µs per event",
        "streamnb is faster by",
        "Accuracy",
    )
    for name, title in streams.NAMES.items():
        path = folder / f"{name}.jsonl"
        path.write_bytes(b"\n".join(streams.public(name)))
        entrants = ["streamnb", "river"] if name == "elec2" else ["streamnb", *_PEERS]
        rounds = [
            {entrant: _one_pass(entrant, path) for entrant in entrants} for _ in range(ROUNDS)
        ]
        micros = {
            entrant: median(each[entrant]["micros"] for each in rounds) for entrant in entrants
        }
        for entrant in entrants:
            ratio = f"{micros[entrant] / micros['streamnb']:.1f}×" if entrant in _PEERS else ""
            accuracy = f"{rounds[0][entrant]['accuracy']:.1%}"
            row(title, _PEERS.get(entrant, entrant), f"{micros[entrant]:.1f}", ratio, accuracy)


def _one_pass(entrant: str, path: Path) -> dict[str, float]:
    python = PEERS_PYTHON if entrant in _PEERS else sys.executable
    command = [python, "-m", "benchmarks.one_pass", entrant, path]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def start_up(folder: Path) -> None:
    config = write_config(folder, {"text": "text", "amount": "number"})
    (folder / "one.jsonl").write_text('{"text": "hello", "amount": 1}\n')
    command = [sys.executable, "-m", "streamnb", "run", "-c", config, folder / "one.jsonl"]

    def first_prediction() -> float:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            assert run.stdout is not None and run.stdout.readline()
            return time.perf_counter() - began

    first_prediction()  # fills the cache
    table("Start-up", "Command", "Seconds to the first prediction")
    row("`run`, kernel cached", f"{median(first_prediction() for _ in range(ROUNDS)):.2f}")


def lessons(folder: Path) -> None:
    table(
        "Learning another worker's lessons",
        *("Data", "Events per lesson", "Bytes per event", "µs per event", "Events a second"),
    )
    for name, title in streams.NAMES.items():
        values = streams.public(name)[:5000]
        for size in 1000, 10:
            writer, encoded = streams.offline_for(FEATURES[name]).engine, []
            for start in range(0, len(values), size):
                outcome = writer.process(writer.read(values[start : start + size]))
                parts = parts_of(writer.model, outcome)
                encoded.append(Lesson(-1, Advance(), parts).encode())
            spent = []
            for _ in range(ROUNDS):
                follower, began = streams.offline_for(FEATURES[name]).engine, time.process_time()
                for lesson in encoded:
                    Lesson.decode(lesson).teach(follower, -1)
                spent.append((time.process_time() - began) / len(values))
            weight, cost = sum(map(len, encoded)) // len(values), median(spent)
            row(title, f"{size:,}", weight, f"{cost * 1e6:.1f}", f"{round(1 / cost, -3):,.0f}")
