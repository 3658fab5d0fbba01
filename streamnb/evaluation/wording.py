"""What the terminal and the page both say about a result."""

from typing import Any

Result = dict[str, Any]


def summary(result: Result) -> str:
    method = "scored by the frozen snapshot" if result["frozen"] else "each scored, then learned"
    classes = sum(row["examples"] > 0 for row in result["classes"].values())
    return (
        f"{_count(result['examples'], 'example')} of {_count(classes, 'class', 'es')} "
        f"in {_count(result['rows'], 'row')}, {method}."
    )


def warnings(result: Result) -> list[str]:
    if not result["sorted_by_class"]:
        return []
    if result["frozen"]:
        return [
            "The input is sorted by class. That inflates the previous-label baseline; a frozen "
            "model's own figures do not depend on the order."
        ]
    return [
        "The input is sorted by class. Early classes are tested before their rivals exist, which "
        "flatters them, and each later class is tested before it has been learned, which does the "
        "opposite. These figures do not predict a mixed stream's, and the previous-label baseline "
        "is inflated. Shuffle the rows, or put them in time order."
    ]


def dead_letters(result: Result) -> str:
    dead = result["dead_letters"]
    reasons = ", ".join(f"{n:,} {reason}" for reason, n in dead["reasons"].items())
    return f"{_count(dead['total'], 'dead letter')}, not in the figures: {reasons}."


def _count(n: int, noun: str, plural: str = "s") -> str:
    return f"{n:,} {noun}{'' if n == 1 else plural}"
