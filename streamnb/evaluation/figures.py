"""The tables that the terminal and the page both show, as plain text."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from streamnb.display import counted, decimal, headlines, percent
from streamnb.evaluation.wording import Result

_MOST_CHANGES = 10


class Figures(NamedTuple):
    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]


def at_precision(result: Result) -> Figures:
    rows = [
        [_target(row), threshold(row["threshold"]), percent(row["coverage"])]
        for (row,) in _telling_targets(result)
    ]
    note = "Set output.target_precision, or the threshold as output.min_probability."
    return Figures("Coverage at each precision", note, ["Precision", "Threshold", "Coverage"], rows)


def at_familiarity(result: Result) -> Figures:
    rows = [
        [f"{row['min_familiarity']:g}", percent(row["withheld"]), percent(row["accuracy"])]
        for row in result["at_familiarity"]
    ]
    note = "For output.min_familiarity, which withholds events that are unlike the examples."
    return Figures(
        "The cost of each familiarity", note, ["Least", "Withheld", "Of those right"], rows
    )


def at_recall(rare: Result) -> Figures:
    rows = [
        [
            percent(row["recall"]),
            threshold(row["threshold"]),
            f"{row['flagged']:,}",
            percent(row["precision"]),
            percent(row["promised"]),
        ]
        for row in rare["thresholds"]
    ]
    note = "For output.thresholds. Promised is their mean probability."
    headings = ["Recall", "Threshold", "Flagged", "Precision", "Promised"]
    return Figures(f"Thresholds for {rare['label']}", note, headings, rows)


def worst_tenants(tenants: Result) -> Figures:
    shares = ["accuracy", "majority_baseline"]
    headings = ["Tenant", "Examples", "Accuracy", "Majority"]
    if any(row["withheld"] for row in tenants["worst"]):
        shares += ["precision", "coverage"]
        headings += ["Precision", "Coverage"]
    rows = [
        [row["tenant"], f"{row['examples']:,}", *(percent(row[name]) for name in shares)]
        for row in tenants["worst"]
    ]
    note = (
        "Majority is the accuracy of always naming its largest class. --tenant shows one in full."
    )
    return Figures(
        f"The least accurate of {counted(tenants['count'], 'tenant')}", note, headings, rows
    )


def side_by_side(comparison: Result) -> Figures:
    results = comparison["configs"]
    withheld = max(result["withheld"] for result in results)  # so that both show their coverage
    columns = [dict(_named_figures(result | {"withheld": withheld})) for result in results]
    rows = [
        [name, *(column.get(name, "-") for column in columns)] for name in columns[0] | columns[1]
    ]
    for pair in _telling_targets(*results):
        name = f"Coverage at {_target(pair[0])} precision"
        rows.append([name, *(percent(row["coverage"]) for row in pair)])
    return Figures("Side by side", "", ["", *(result["config"] for result in results)], rows)


def changed_classes(comparison: Result) -> Figures:
    first, second = (result["classes"] for result in comparison["configs"])
    gains = {label: second[label]["f1"] - first[label]["f1"] for label in first if label in second}
    rows = [
        [
            label,
            f"{first[label]['examples']:,}",
            decimal(first[label]["f1"]),
            decimal(second[label]["f1"]),
            f"{gains[label]:+.3f}",
        ]
        for label in sorted(gains, key=lambda label: -abs(gains[label]))[:_MOST_CHANGES]
    ]
    headings = ["Class", "Examples", "First", "Second", "Change"]
    return Figures("The classes whose F1 changes most", "", headings, rows)


def _named_figures(result: Result) -> Iterator[tuple[str, str]]:
    yield "Examples", f"{result['examples']:,}"
    for headline in headlines(result):
        yield headline.name + (f" for {headline.label}" if headline.label else ""), headline.value


def _telling_targets(*results: Result) -> list[tuple[dict[str, Any], ...]]:
    """Without those that cover no more than the next, and those after the first out of reach."""
    rows = list(zip(*(result["at_precision"] for result in results), strict=True))
    coverages = [[cell["coverage"] for cell in row] for row in rows]
    telling: list[tuple[dict[str, Any], ...]] = []
    for row, own, following in zip(rows, coverages, [*coverages[1:], None], strict=True):
        if not any(own):
            return [*telling, row]
        if own != following:
            telling.append(row)
    return telling


def _target(row: dict[str, Any]) -> str:
    return f"{100 * row['target']:.4g}%"


def threshold(value: float | None) -> str:
    """With three digits of its distance from 0 or from 1, whichever is nearer."""
    if value is None:
        return "out of reach"
    if value < 0.5:
        return f"{value:#.3g}" if value else "0"
    return f"{value:.{2 - math.floor(math.log10(1 - value))}f}"
