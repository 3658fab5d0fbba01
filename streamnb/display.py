"""Users' text and the figures of quality, as people read them on a terminal or a page."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, Indic scripts and emoji


class Headline(NamedTuple):
    name: str
    value: str
    note: str


def visible(text: str) -> str:
    """The text on one line, with each control character written as its escape."""
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else ascii(c)[1:-1]
        for c in text
    )


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def counted(n: int, noun: str, plural: str = "s") -> str:
    return f"{n:,} {noun}{'' if n == 1 else plural}"


def twins(labels: Iterable[str]) -> Iterator[str]:
    """A warning for each label that differs from an earlier one only by marks at its ends."""
    first: dict[str, str] = {}
    for label in labels:
        other = first.setdefault(label.strip(" .,;:'\"").casefold(), label)
        if other != label:
            yield f"`{visible(other)}` and `{visible(label)}` are separate classes. Should they be?"


def headlines(quality: Mapping[str, Any]) -> list[Headline]:
    """The main figures of a section of `Quality.report()`, or of an evaluation, which has more."""
    baselines = (
        f"majority class {percent(quality['majority_baseline'])}, "
        f"previous label {percent(quality['previous_label_baseline'])}"
    )
    lines = [
        Headline("Accuracy", percent(quality["accuracy"]), f"baselines: {baselines}"),
        Headline("Macro F1", decimal(quality["macro_f1"]), "each class counts alike"),
        Headline("Log loss", decimal(quality["log_loss"]), "lower is better"),
    ]
    if "calibration_error" in quality:
        error = decimal(quality["calibration_error"])
        lines.append(Headline("Calibration error", error, "gap between confidence and accuracy"))
    if rare := quality.get("rare_class"):
        note = f"for {visible(rare['label'])}; by chance {decimal(rare['share'])}"
        lines.append(Headline("Average precision", decimal(rare["average_precision"]), note))
    return lines
