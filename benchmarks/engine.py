"""JSON bytes to JSON bytes, with no broker: each event is scored, published and learned."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import streams
from benchmarks.processes import PEERS_PYTHON, Stopwatch, one_pass
from benchmarks.report import ROUNDS, row, table, verdict
from streamnb.pipeline.router import Pass
from streamnb.state.lesson import Lesson, parts_of
from streamnb.state.progress import Advance
from tests.datasets import FEATURES
from tests.support import write_config

PUBLISH_ALL = {"predict_labelled": True, "top_k": 3}
RUN_PASSES = 20
_BEST_VOWPAL_WABBIT = {"sms": "", "banking77": "--ngram 2 -b 22"}
"""The options that the part `peer-accuracy` finds best. On SMS, those are the defaults."""
_TUNED = "Vowpal Wabbit at its most accurate"
_TARGETS = {
    ("sms", "River"): 35,
    ("banking77", "River"): 80,
    ("elec2", "River"): 22,
    ("sms", _TUNED): 5,
    ("banking77", _TUNED): 4,
}
_RUN_TARGET = 25


def peers(folder: Path) -> None:
    table(
        "Beside the peers",
        *("Data", "Classifier", "µs of CPU per event", "µs on the clock"),
        *("streamnb is faster by", "Target", "Accuracy"),
    )
    rivers = {name: _beside_the_peers(folder, name)["River"] for name in streams.NAMES}
    _through_run(folder, rivers["sms"])


def _beside_the_peers(folder: Path, name: str) -> dict[str, float]:
    """Returns each entrant's µs per event, on the clock."""
    path = folder / f"{name}.jsonl"
    path.write_bytes(b"\n".join(streams.public(name)))
    entrants = {
        "streamnb": (sys.executable, "streamnb", path, name),
        "River": (PEERS_PYTHON, "river", path),
    }
    options = _BEST_VOWPAL_WABBIT.get(name)
    if options:
        entrants["Vowpal Wabbit at its defaults"] = PEERS_PYTHON, "vowpal_wabbit", path
    if options is not None:
        entrants[_TUNED] = PEERS_PYTHON, "vowpal_wabbit", path, options
        entrants["scikit-learn"] = PEERS_PYTHON, "scikit_learn", path
    rounds = [{title: one_pass(*how) for title, how in entrants.items()} for _ in range(ROUNDS)]
    micros = {title: median(each[title]["micros"] for each in rounds) for title in entrants}
    wall = {title: median(each[title]["wall"] for each in rounds) for title in entrants}
    for title in entrants:
        ratio, least = wall[title] / wall["streamnb"], _TARGETS.get((name, title))
        row(
            streams.NAMES[name],
            f"{title}: `{options}`" if options and title == _TUNED else title,
            f"{micros[title]:.1f}",
            f"{wall[title]:.1f}",
            "" if title == "streamnb" else f"{ratio:.1f}×",
            verdict(f"{least}×", ratio >= least) if least else "",
            f"{rounds[0][title]['accuracy']:.1%}",
        )
    return wall


def _through_run(folder: Path, river: float) -> None:
    """The whole command, with reading its config and saving a snapshot, but not starting Python."""
    table(
        "SMS through `streamnb run`",
        *("Events", "µs of CPU per event", "µs on the clock", "Faster than River by", "Target"),
    )
    config, path = write_config(folder, FEATURES["sms"], output=PUBLISH_ALL), folder / "run.jsonl"
    with closing(Stopwatch(folder)) as watch:
        for passes in 1, RUN_PASSES:
            values = streams.public("sms") * passes
            path.write_bytes(b"\n".join(values))
            spent = [watch.command("run", "--fresh", path, "-c", config) for _ in range(1 + ROUNDS)]
            micros, wall = (median(s) / len(values) * 1e6 for s in zip(*spent[1:], strict=True))
            target = verdict(f"{_RUN_TARGET}×", river / wall >= _RUN_TARGET)
            row(f"{len(values):,}", f"{micros:.1f}", f"{wall:.1f}", f"{river / wall:.1f}×", target)


def start_up(folder: Path) -> None:
    config = write_config(folder, {"text": "text"})
    (folder / "one.jsonl").write_text('{"text": "hello"}\n')
    command = [sys.executable, "-m", "streamnb", "run", "-c", config, folder / "one.jsonl"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

    def first_prediction() -> float:
        began, pipe = time.perf_counter(), subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=subprocess.DEVNULL, env=env) as run:
            assert run.stdout is not None and run.stdout.readline()
            return time.perf_counter() - began

    table("The first prediction of `run`, for a text", "Start", "Seconds", "Seconds of CPU in all")
    for title, rounds in ("The first, which compiles", 1), ("A later one", ROUNDS):
        before = _children_cpu()
        seconds = median(first_prediction() for _ in range(rounds))
        row(title, f"{seconds:.1f}", f"{(_children_cpu() - before) / rounds:.1f}")


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def lessons(folder: Path) -> None:
    """A follower scores each example again, since the decision learns from its own errors."""
    table(
        "Following the model log",
        *("Data", "Events per lesson", "Bytes per event", "µs per event"),
        *("Share of the writer's time", "Events a second", "µs with `refine = false`"),
    )
    for name, title in streams.NAMES.items():
        for size in 1000, 10:
            weight, written, followed = _lesson_costs(name, size, refine=True)
            unrefined = _lesson_costs(name, size, refine=False)[2]
            share, rate = f"{followed / written:.0%}", f"{round(1e6 / followed, -3):,.0f}"
            row(title, f"{size:,}", weight, f"{followed:.1f}", share, rate, f"{unrefined:.1f}")


def _lesson_costs(name: str, size: int, refine: bool) -> tuple[int, float, float]:
    """For each event: its bytes in a lesson, the writer's µs and a follower's."""
    values, writing, following = streams.public(name)[:5000], [], []
    for _ in range(ROUNDS):
        writer, follower = (
            streams.offline_for(FEATURES[name], model={"refine": refine}).router for _ in range(2)
        )
        encoded, began = [], time.process_time()
        for start in range(0, len(values), size):
            passes: list[Pass] = []
            writer.process(writer.read(values[start : start + size]), observe=passes.append)
            parts = [part for done in passes for part in parts_of(done.model, done.outcome)]
            encoded.append(Lesson(-1, Advance(), parts).encode())
        written = time.process_time()
        for lesson in encoded:
            Lesson.decode(lesson).teach(follower, -1)
        following.append(time.process_time() - written)
        writing.append(written - began)
    scale = 1e6 / len(values)
    return sum(map(len, encoded)) // len(values), median(writing) * scale, median(following) * scale
