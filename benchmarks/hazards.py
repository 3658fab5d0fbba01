"""Labels as they really come: each case with prompt labels, late ones, and four workers."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.report import row, table
from benchmarks.streams import TITLES
from tests import hazards as cases

_SETTINGS: dict[str, dict[str, Any]] = {
    "Prompt labels": {},
    "Late labels": {"late": True},
    "Late, to four workers": {"late": True, "workers": 4},
}
_SORTED, _RETRACTED = ("letter", "banking77", "adult"), ("sms", "banking77", "letter")

_WHOLLY_SORTED = "sms", "adult", "magic", "telco", "letter", "krk"


def _percent(measure: Callable[..., float], *arguments: Any, **desk: Any) -> str:
    return f"{100 * measure(*arguments, **desk):z.1f}"


def _errors(seeded: bool, **desk: Any) -> str:
    return str(cases.errors_after_a_seed(seeded, **desk))


def _recalls(chargebacks_first: bool, **desk: Any) -> str:
    recalls = cases.daily_recalls(chargebacks_first, days=5, day=30_000, **desk)
    return f"{100 * min(recalls):.0f} to {100 * max(recalls):.0f}"


def _retracted(name: str, late: bool = False, workers: int = 1, **sizes: int) -> str:
    """A retraction needs a label window, so there is no such case with prompt labels."""
    return _percent(cases.retracted_loss, name, workers=workers, **sizes) if late else ""


def _downsampled(**desk: Any) -> str:
    return f"{cases.downsampled_ratio(**desk):.2f}"


_CASES: dict[str, Callable[..., str]] = {
    **{
        f"{TITLES[name]} in sorted days: points lost": partial(
            _percent, cases.sorted_days_loss, name
        )
        for name in _SORTED
    },
    "Adult in sorted days at `target_precision = 0.95`: precision, %": partial(
        _percent, cases.precision_after_sorted_days
    ),
    "Banking77 wholly sorted: accuracy, %": partial(_percent, cases.banking77_wholly_sorted),
    **{
        f"{TITLES[name]} wholly sorted: points lost": partial(
            _percent, cases.wholly_sorted_loss, name
        )
        for name in _WHOLLY_SORTED
    },
    "XOR in runs of 30: accuracy, %": partial(_percent, cases.xor_in_runs, 30),
    "XOR in runs of 3,000: accuracy, %": partial(_percent, cases.xor_in_runs, 3000),
    "0.2% fraud: errors in the second 50,000": partial(_errors, False),
    "The same, after 20,000 balanced payments": partial(_errors, True),
    "Fraud 1 in 5,000: recall from day to day, %": partial(_recalls, False),
    "The same, with each day's fraud first": partial(_recalls, True),
    **{
        f"SMS after {wrong} spam labelled ham: recall, %": partial(
            _percent, cases.spam_recall_after_wrong_labels, wrong
        )
        for wrong in (0, 20, 50)
    },
    **{
        f"{TITLES[name]}, 300 wrong labels retracted: points lost": partial(_retracted, name)
        for name in _RETRACTED
    },
    **{
        f"{TITLES[name]}, the first 100 of 700 wrong and retracted: points lost": partial(
            _retracted, name, wrong=100, between=600, most=700
        )
        for name in ("magic", "letter")
    },
    "Downsampled with weights: mean probability over the true rate": _downsampled,
}


def hazards(folder: Path) -> None:
    table("Labels as they really come", "Case", *_SETTINGS)
    with ProcessPoolExecutor() as pool:
        jobs = {
            title: [pool.submit(measure, **desk) for desk in _SETTINGS.values()]
            for title, measure in _CASES.items()
        }
        for title, cells in jobs.items():
            row(title, *(cell.result() for cell in cells))
