"""What an embedding adds to a text, and what it costs."""

import time
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.report import ROUNDS, row, table, verdict
from benchmarks.streams import BATCH_ROWS, offline_for
from streamnb.embedding.embedder import Embedder
from streamnb.embedding.model_files import find_model
from tests.datasets import clinc150
from tests.protocols import engine_for, events_of, marks
from tests.support import encoded
from tests.vectors.protocols import (
    BOTH,
    MODEL,
    TEXT,
    VECTOR,
    embedded,
    few_examples,
    new_classes,
    withheld_as_unfamiliar,
)

SEEDS = 3
_CONFIGS = TEXT, BOTH
_HEADINGS = "Text", "Text and vector"
_MOST_MICROS = 40


def vectors(folder: Path) -> None:
    table("Accuracy with an embedding, in %", "Task", *_HEADINGS, "Target")
    _test_then_train("Banking77", 770, least=(88.5, 65))
    _test_then_train("CLINC150", 1500, least=(94, 77))
    confidences = {1: _few_examples(1, 65), 5: _few_examples(5, 86), 100: _few_examples(100, 96)}
    _new_classes()
    _familiarity()
    table("The mean probability of the answer, in %", "Examples of each class", *_HEADINGS)
    for count, each in confidences.items():
        row(count, *(f"{100 * share:.1f}" for share in each))
    _events()
    _embedding()


def _task(title: str, shares: list[float], least: float | None = None) -> None:
    target = verdict(f"{least:g}", round(100 * shares[-1], 1) >= least) if least else ""
    row(title, *(f"{100 * share:.1f}" for share in shares), target)


def _test_then_train(title: str, first: int, least: tuple[float, float]) -> None:
    events = embedded(events_of(title.lower()))
    found = [marks(engine_for(None, features), events) for features in _CONFIGS]
    _task(f"{title}, test-then-train", [each.accuracy for each in found], least[0])
    _task(f"Its first {first:,}", [each.right[:first].mean() for each in found], least[1])


def _few_examples(count: int, least: float) -> list[float]:
    """Returns the mean probabilities."""
    found = [[few_examples(each, count, seed) for seed in range(SEEDS)] for each in _CONFIGS]
    accuracies = [mean(draw.accuracy for draw in draws) for draws in found]
    _task(f"CLINC150's test set, from {count} of each class", accuracies, least)
    return [mean(draw.confidences.mean() for draw in draws) for draws in found]


def _new_classes() -> None:
    targets = {1: 65, 5: 88}
    found = [[new_classes(each, targets, seed) for seed in range(SEEDS)] for each in _CONFIGS]
    for stage, (count, least) in enumerate(targets.items()):
        new, old = ([mean(d[stage][k].accuracy for d in draws) for draws in found] for k in (0, 1))
        _task(f"Recall of ten new classes, from {count} of each", new, least)
        _task("Accuracy on the 140 old ones meanwhile", old)


def _familiarity() -> None:
    groups = list(map(clinc150, ["train", "test", "out_of_scope"]))
    table(
        "CLINC150, withheld as unfamiliar, in %", "Features", "In scope", "Out of scope", "Target"
    )
    for title, features, least in ("Text", TEXT, 78), ("Text and vector", BOTH, 86):
        usual, foreign = (100 * share for share in withheld_as_unfamiliar(features, *groups))
        target = verdict(f"at most 7, and {least}", usual <= 7 and foreign >= least)
        row(title, f"{usual:.1f}", f"{foreign:.1f}", target)


def _events() -> None:
    """JSON bytes to JSON bytes. Both forms of the event hold the same 384 numbers."""
    events = embedded(events_of("banking77"))
    names = [f"x{k}" for k in range(len(events[0]["vector"]))]
    as_numbers = [dict(zip(names, e["vector"], strict=True), label=e["label"]) for e in events]
    vector = [_micros(VECTOR, events) for _ in range(ROUNDS)]
    numbers = _micros(dict.fromkeys(names, "number"), as_numbers[: len(events) // 4])
    table("384 numbers and 77 classes", "Each event is", "µs", "As 384 `number` features", "Target")
    for stage, title in enumerate(["Scored and learned", "Scored and published"]):
        micros = min(each[stage] for each in vector)
        target = verdict(f"{_MOST_MICROS} µs", micros <= _MOST_MICROS)
        row(title, f"{micros:.0f}", f"{numbers[stage] / micros:.0f} times as long", target)


def _micros(features: dict[str, str], events: list[dict[str, Any]]) -> list[float]:
    """For each event: to learn them all, and then to predict them all."""
    offline, micros = offline_for(features), []
    for fields in [*features, "label"], features:
        values = [encoded({name: event[name] for name in fields}) for event in events]
        began = time.process_time()
        for start in range(0, len(values), BATCH_ROWS):
            batch = values[start : start + BATCH_ROWS]
            assert not offline.process(batch, range(len(batch))).dead_letters
        micros.append(1e6 * (time.process_time() - began) / len(values))
    return micros


def _embedding() -> None:
    texts = [event["text"] for event in events_of("banking77")]
    cases = {
        "One of Banking77": texts[:1000],
        "500 of them in one": [" ".join(texts[at : at + 500]) for at in range(100)],
    }
    table(f"Embedding with {MODEL}", "Text", "ms of CPU")
    for title, each in cases.items():
        embedder = Embedder(find_model(MODEL), max_tokens=128)
        began = time.process_time()
        embedder.embed(each)
        row(title, f"{1e3 * (time.process_time() - began) / len(each):.1f}")
