"""What the terminal and the page both say about a result."""

from collections.abc import Iterator
from typing import Any

from streamnb.display import counted, twins
from streamnb.events.values import shown

Result = dict[str, Any]

_SORTED_FROZEN = (
    "That inflates the previous-label baseline; a frozen model's own figures do not depend on "
    "the order."
)
_SORTED_LEARNING = (
    "Each class is tested before its later rivals exist, which flatters it, and while it is "
    "still new, which does the opposite. So these figures do not hold for a mixed stream, and the "
    "previous-label baseline is inflated. Shuffle the rows, or put them in time order."
)


def summary(result: Result) -> str:
    method = "scored by the frozen snapshot" if result["frozen"] else "each scored, then learned"
    classes = sum(row["examples"] > 0 for row in result["classes"].values())
    return (
        f"{counted(result['examples'], 'example')} of {counted(classes, 'class', 'es')} "
        f"in {counted(result['rows'], 'row')}, {method}."
    )


def warnings(result: Result) -> Iterator[str]:
    if result["sorted_by_class"]:
        effect = _SORTED_FROZEN if result["frozen"] else _SORTED_LEARNING
        yield f"The input is sorted by class. {effect}"
    elif not result["frozen"] and (result["previous_label_baseline"] or 0) > max(
        result["accuracy"] or 0, (result["majority_baseline"] or 0) + 0.05
    ):
        yield "Repeating the previous label does better, so the labels drift. Try model.half_life."
    yield from twins(result["classes"])
    lacks = result.get("snapshot_lacks", {})
    if lacks.get("classes"):
        yield f"The snapshot lacks these classes, so it misses them: {listed(lacks['classes'])}."
    if lacks.get("features"):
        yield f"The snapshot lacks these features, so they go unused: {listed(lacks['features'])}."


def listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:5])) + (", …" if len(names) > 5 else "")


def dead_letter_line(dead_letter: dict[str, Any]) -> str:
    return "{file}: line {line}: {reason}: {message}".format(**dead_letter)


def dead_letters(result: Result) -> str:
    dead = result["dead_letters"]
    reasons = ", ".join(f"{n:,} {reason}" for reason, n in dead["reasons"].items())
    return f"{counted(dead['total'], 'dead letter')}, not in the figures: {reasons}."
