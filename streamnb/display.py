"""Users' text and the figures of quality, as people read them on a terminal or a page."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, Indic scripts and emoji
_FLATTERED = "Accuracy", "Precision", "Recall", "Coverage", "Average precision", "Macro F1"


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


def learned_before(share: float) -> str:
    part = "all" if share == 1 else f"about {share:.0%}"
    return f"The model had learned {part} of these examples before"


def withheld(quality: Mapping[str, Any]) -> bool:
    """Whether the model abstained from any example. Knowing no class yet is not abstaining."""
    return bool(quality["withheld"])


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
    rare = quality["rare_class"]
    lines = [*_answer_headlines(quality), *_accuracy_headlines(quality)]
    if quality["main_figure"] != "accuracy":
        lines = [*_class_headlines(quality, rare["label"]), *lines]
    if quality["main_figure"] == "average_precision":
        lines = [_average_precision(rare), *lines[:2], _calibration_error(rare), *lines[2:]]
    elif "calibration_error" in quality:
        error = decimal(quality["calibration_error"])
        lines.append(Headline("Calibration error", error, "gap between confidence and accuracy"))
        if rare and "average_precision" in rare:
            lines.append(_average_precision(rare))
    if quality["checked"] < quality["examples"]:
        lines = [_checked(quality), *map(_as_bound, lines)]
    return lines


def _accuracy_headlines(quality: Mapping[str, Any]) -> Iterator[Headline]:
    baselines = (
        f"baselines: majority class {percent(quality['majority_baseline'])}, "
        f"previous label {percent(quality['previous_label_baseline'])}"
    )
    note = f"had none been withheld; {baselines}" if withheld(quality) else baselines
    yield Headline("Accuracy", percent(quality["accuracy"]), note)
    yield Headline("Macro F1", decimal(quality["macro_f1"]), "each class counts alike")
    yield Headline("Log loss", decimal(quality["log_loss"]), "lower is better")


def _answer_headlines(quality: Mapping[str, Any]) -> Iterator[Headline]:
    forced, others = quality["rules"]["threshold"], quality["rules"]["probability"]
    if forced["answers"]:
        note = f"of {counted(forced['answers'], 'answer')} by output.thresholds"
        yield Headline("Precision by threshold", percent(forced["precision"]), note)
        note = f"of the other {counted(others['answers'], 'answer')}"
        yield Headline("Precision of the rest", percent(others["precision"]), note)
    elif withheld(quality):
        yield Headline("Precision", percent(quality["precision"]), "of the answers were right")
    if withheld(quality):
        yield Headline("Coverage", percent(quality["coverage"]), "of the examples got an answer")
    if (unfamiliar := quality["unfamiliar"])["examples"]:
        note = (
            f"were withheld for it; {percent(unfamiliar['accuracy'])} of those had the right class"
        )
        yield Headline("Unfamiliar", percent(unfamiliar["share"]), note)


def _class_headlines(quality: Mapping[str, Any], label: str) -> Iterator[Headline]:
    absent = {"examples": 0, "answers": 0, "precision": None, "recall": None}
    row, name = quality["classes"].get(label, absent), visible(label)
    note = f"for {name}, of {counted(row['answers'], 'answer')} that named it"
    yield Headline("Precision", percent(row["precision"]), note, name)
    note = f"for {name}, of its {counted(row['examples'], 'example')}"
    yield Headline("Recall", percent(row["recall"]), note, name)


def _average_precision(rare: Mapping[str, Any]) -> Headline:
    label = visible(rare["label"])
    note = f"for {label}; by chance {decimal(rare['share'])}"
    return Headline("Average precision", decimal(rare["average_precision"]), note, label)


def _calibration_error(rare: Mapping[str, Any]) -> Headline:
    label = visible(rare["label"])
    note = f"for {label}, where it was given 10% or more"
    return Headline("Calibration error", decimal(rare["calibration_error"]), note, label)


def _checked(quality: Mapping[str, Any]) -> Headline:
    note = (
        f"of {counted(quality['examples'], 'label')} came from people. The others are predictions "
        "that nobody corrected, so the figures are bounds"
    )
    return Headline("Checked", f"{quality['checked']:,}", note)


def _as_bound(line: Headline) -> Headline:
    """An uncorrected mistake counts as right, and an unanswered event may not count at all."""
    if line.value == "-" or not line.name.startswith((*_FLATTERED, "Log loss")):
        return line
    bound = "at least" if line.name == "Log loss" else "at most"
    return line._replace(value=f"{bound} {line.value}")


def reused_ids(count: int) -> str:
    return (
        f"{counted(count, 'event')} had the id of a held event with other features, and replaced "
        "or relabelled it. If those are different events, give events.id a unique field."
    )
