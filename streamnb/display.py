"""Users' text and the figures of quality, as people read them on a terminal or a page."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, Indic scripts and emoji


class Headline(NamedTuple):
    name: str
    value: str
    note: str
    label: str = ""
    """The class that it is about, if it is not about all."""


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


def withheld(quality: Mapping[str, Any]) -> bool:
    """Whether the model abstained from any example. Knowing no class yet is not abstaining."""
    return any(row["coverage"] not in (None, 1) for row in quality["classes"].values())


def class_columns(quality: Mapping[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    """Headings, and the figures of each class under them, the largest class first."""
    shares = ["coverage"] * withheld(quality) + ["precision", "recall"]
    classes = sorted(quality["classes"].items(), key=lambda item: (-item[1]["examples"], item[0]))
    rows = {
        label: [f"{row['examples']:,}", *(percent(row[key]) for key in shares), decimal(row["f1"])]
        for label, row in classes
    }
    return ["Examples", *map(str.capitalize, shares), "F1"], rows


def headlines(quality: Mapping[str, Any]) -> list[Headline]:
    """The main figures of a section of `Quality.report()`, or of an evaluation, which has more.

    Those that matter most for the data come first.
    """
    baselines = (
        f"majority class {percent(quality['majority_baseline'])}, "
        f"previous label {percent(quality['previous_label_baseline'])}"
    )
    lines = [
        Headline("Accuracy", percent(quality["accuracy"]), f"baselines: {baselines}"),
        Headline("Macro F1", decimal(quality["macro_f1"]), "each class counts alike"),
        Headline("Log loss", decimal(quality["log_loss"]), "lower is better"),
    ]
    if withheld(quality):
        lines[:1] = [
            Headline("Precision", percent(quality["precision"]), "of the answers were right"),
            Headline("Coverage", percent(quality["coverage"]), "of the examples got an answer"),
            lines[0]._replace(note=f"had none been withheld; {baselines}"),
        ]
    if quality.get("main_figure") == "average_precision":
        return [*_rare_headlines(quality["rare_class"]), *lines]
    if "calibration_error" in quality:
        error = decimal(quality["calibration_error"])
        lines.append(Headline("Calibration error", error, "gap between confidence and accuracy"))
    if rare := quality.get("rare_class"):
        lines.append(_rare_headlines(rare)[0])
    return lines


def _rare_headlines(rare: Mapping[str, Any]) -> list[Headline]:
    label = visible(rare["label"])
    chance = f"for {label}; by chance {decimal(rare['share'])}"
    likely = f"for {label}, where it was given 10% or more"
    return [
        Headline("Average precision", decimal(rare["average_precision"]), chance, label),
        Headline("Calibration error", decimal(rare["calibration_error"]), likely, label),
    ]
