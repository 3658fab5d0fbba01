"""How right streamnb is on the public data, with its decision and as plain naive Bayes."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import payments
from benchmarks.report import percent_row, row, table, verdict
from benchmarks.streams import TABLES, TEXTS, TITLES
from tests import protocols
from tests.protocols import events_of, prequential

SEEDS = 5
WORKER_BATCH = 250
_MODELS = {"streamnb": True, "streamnb, `refine = false`": False}
_PRECISION = 0.95


def accuracy(folder: Path) -> None:
    _test_then_train()
    _tasks()
    _routing()
    payments.compare()


def _test_then_train() -> None:
    for kind, names in ("text", TEXTS), ("tables", TABLES):
        titles = [TITLES[name] for name in names]
        table(f"Accuracy on {kind}, test-then-train, in %", "Classifier", *titles, "Mean")
        for title, on in _MODELS.items():
            percent_row(title, [prequential(name, refine=on).accuracy for name in names])
        labels = [[event["label"] for event in events_of(name)] for name in names]
        percent_row("The previous label", list(map(_previous_label, labels)))
        percent_row("The commonest label so far", list(map(_majority, labels)))
    columns = "Log loss", "With `refine = false`", "Calibration error", "With `refine = false`"
    table("Probabilities, test-then-train", "Data", *columns)
    for name, title in TITLES.items():
        both = [prequential(name, refine=on) for on in _MODELS.values()]
        figures = [each.log_loss for each in both] + [each.calibration_error for each in both]
        row(title, *(f"{figure:.3f}" for figure in figures))
    table("Elec2 with a half-life", "`half_life`", "Accuracy")
    for half_life in 100, 10:
        row(half_life, f"{prequential('elec2', half_life=half_life).accuracy:.1%}")


def _previous_label(labels: list[str]) -> float:
    return sum(before == label for before, label in pairwise(labels)) / len(labels)


def _majority(labels: list[str]) -> float:
    seen, right = Counter[str](), 0
    for label in labels:
        right += label == max(seen, key=seen.__getitem__, default=None)
        seen[label] += 1
    return right / len(labels)


def _tasks() -> None:
    trained = {on: protocols.banking77_after_train(refine=on) for on in (True, False)}
    table("Harder tasks", "Task", "streamnb", "`refine = false`", "Target")
    _task("Banking77's test set after `train`", lambda on: trained[on].accuracy, 0.91)
    _task("Its share routable at 95% precision", lambda on: trained[on].routable(_PRECISION), 0.92)
    _task("Mammography, average precision", _mammography, 0.58)
    late = partial(_over_seeds, protocols.late_classes)
    _task("Recall of six late classes, after 20 examples each", late, 0.65)
    swapped = partial(_over_seeds, protocols.swapped_classes)
    _task("Recall of six swapped classes, 2,500 examples later", swapped)
    fading = partial(_over_seeds, partial(protocols.swapped_classes, half_life=2000))
    _task("The same, with `half_life = 2000`", fading)


def _task(title: str, measure: Callable[[bool], float], least: float | None = None) -> None:
    refined, plain = measure(True), measure(False)
    target = verdict(f"{least:.0%}", refined >= least) if least else ""
    row(title, f"{refined:.1%}", f"{plain:.1%}", target)


def _over_seeds(protocol: Callable[..., float], refine: bool) -> float:
    return mean(protocol(seed, refine=refine) for seed in range(SEEDS))


def _mammography(refine: bool) -> float:
    marks = prequential("mammography", refine=refine)
    positive = np.array([event["label"] == "'1'" for event in events_of("mammography")])
    chances = np.where(marks.right == positive, marks.confidences, 1 - marks.confidences)
    return float(average_precision_score(positive, np.nan_to_num(chances)))


def spoilers(folder: Path) -> None:
    cases: dict[str, Callable[[str], float]] = {
        "The worst spoiling record, early": partial(_spoiling_loss, position=3),
        "The same, last": partial(_spoiling_loss, position=None),
        "Four workers, against one": _workers_loss,
    }
    table("Points of accuracy lost; below 0 is a gain", "Data", *cases)
    with ProcessPoolExecutor() as pool:
        jobs = {name: [pool.submit(loss, name) for loss in cases.values()] for name in TITLES}
        for name, losses in jobs.items():
            row(TITLES[name], *(f"{100 * loss.result():z.1f}" for loss in losses))


def _spoiling_loss(name: str, position: int | None) -> float:
    return float(max(protocols.cost_of(name, each, position) for each in protocols.spoilers(name)))


def _workers_loss(name: str) -> float:
    """The mean of several splits, since the figure for one is mostly noise."""
    return _with_workers(name, 1) - _with_workers(name, 4)


def _with_workers(name: str, workers: int) -> float:
    splits = [protocols.with_workers(name, workers, WORKER_BATCH, seed) for seed in range(SEEDS)]
    return float(np.mean(splits))


def _routing() -> None:
    corrected = {"every_label": False}
    confirmed = corrected | {"labels": {"confirm": True}}
    with_targets: dict[str, dict[str, Any]] = {
        "Every label, promptly": {},
        "Every label, 200 tickets late": {"delay": 200},
        "The same, with four workers": {"delay": 200, "workers": 4},
    }
    others: dict[str, dict[str, Any]] = {
        "Corrections only": corrected,
        "Corrections only, with `labels.confirm`": confirmed,
        "The same, with a fifth of the mistakes overlooked": confirmed | {"missed": 0.2},
    }
    title = f"Routing Banking77's second half at `target_precision = {_PRECISION}`"
    table(title, "Labels", "Precision", "Coverage", "Target")
    for title, case in (with_targets | others).items():
        precision, coverage = protocols.routed(output={"target_precision": _PRECISION}, **case)
        target = verdict("94.5%, 85%", precision >= 0.945 and coverage >= 0.85)
        row(title, f"{precision:.1%}", f"{coverage:.1%}", target if title in with_targets else "")
