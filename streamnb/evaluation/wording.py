"""What the terminal and the page both say about a result."""

from collections.abc import Iterator
from typing import Any

from streamnb.display import counted, learned_before, percent, reused_ids, twins
from streamnb.fields.values import shown

Result = dict[str, Any]

_SORTED_FROZEN = (
    "That inflates the previous-label baseline; a frozen model's own figures do not depend on "
    "the order."
)
_SORTED_LEARNING = (
    "Its figures do not hold for a mixed stream, and the previous-label baseline is inflated. "
    "Use --shuffle, or put the rows in time order."
)
_DRIFT = "the labels drift: try model.half_life, or the previous label as a feature."


def summary(result: Result) -> str:
    classes = sum(row["examples"] > 0 for row in result["classes"].values())
    examples = f"{counted(result['examples'], 'example')} of {counted(classes, 'class', 'es')}"
    if tenant := result.get("tenant"):
        examples += f" of the tenant {shown(tenant)}"
    if "period" in result:
        first, last = (time.replace("T", " ").removesuffix("+00:00") for time in result["period"])
        return f"{examples} from {first} to {last} UTC, each scored before its label was learned."
    method = "scored by the frozen snapshot" if result["frozen"] else "each scored, then learned"
    shuffled = "shuffled, " * result["shuffled"]
    return f"{examples} in {counted(result['rows'], 'row')}, {shuffled}{method}."


def conclusion(comparison: Result) -> str:
    """Which of two configs is the more accurate, and whether chance could explain that."""
    rare = any(result["main_figure"] != "accuracy" for result in comparison["configs"])
    return _accuracy_conclusion(comparison) + " For the rare class, go by its own figures." * rare


def _accuracy_conclusion(comparison: Result) -> str:
    first, second = (result["config"] for result in comparison["configs"])
    gain, margin = comparison["accuracy_gain"], comparison["accuracy_margin"]
    if gain == 0:
        return "Both are equally accurate."
    lead = f"{second if gain > 0 else first} is {100 * abs(gain):.2f} points more accurate"
    if margin is None:
        return f"{lead}."
    doubt = ", which may be chance" if abs(gain) <= margin else ""
    return f"{lead}, give or take {100 * margin:.2f}{doubt}."


def comparison_warnings(comparison: Result) -> Iterator[str]:
    """What holds for both configs is said once."""
    results = comparison["configs"]
    if results[0]["examples"] != results[1]["examples"]:
        yield "The configs make different examples of these rows, so the figures do not compare."
    first, second = (list(warnings(result)) for result in results)
    yield from (warning for warning in first if warning in second)
    for result, own, other in zip(results, (first, second), (second, first), strict=True):
        yield from (f"{result['config']}: {warning}" for warning in own if warning not in other)
        if result.get("dead_letters", {}).get("total"):
            yield f"{result['config']}: {dead_letters(result)}"


def _order_and_baselines(result: Result) -> Iterator[str]:
    accuracy, majority = result["accuracy"], result["majority_baseline"]
    previous = result["previous_label_baseline"] or 0
    if result["sorted_by_class"]:
        effect = _SORTED_FROZEN if result["frozen"] else _SORTED_LEARNING
        yield f"The input is sorted by class, as a whole or within groups. {effect}"
    elif previous > max(accuracy, majority + 0.05):
        below = f"Accuracy is below the {percent(previous)} of repeating the previous label."
        if result.get("frozen") or result.get("shuffled"):
            yield below
        elif result["in_time_order"]:
            yield f"{below} They are in time order, so {_DRIFT}"
        else:
            yield f"{below} If the rows are sorted, use --shuffle. If in time order, {_DRIFT}"
    if accuracy < majority:
        below = f"Accuracy is below the {percent(majority)} of always naming the largest class."
        rare = result["main_figure"] != "accuracy"
        yield below + " For a rare class, go by its own figures and choose a threshold." * rare


def warnings(result: Result) -> Iterator[str]:
    yield from result.get("warnings", ())
    if share := result.get("learned_before"):
        yield f"{learned_before(share)}, so the figures flatter it. Test it on other rows."
    yield from _order_and_baselines(result)
    if repeats := result.get("repeats"):
        yield (
            f"Left out {counted(repeats, 'row')} whose id had been tested before. "
            "If different events share an id, set events.id to another field."
        )
    if reuses := result.get("reused_ids"):
        yield reused_ids(reuses)
    if left_out := result.get("left_out"):
        yield f"Left out {counted(left_out, 'row')} that the other config cannot use."
    yield from () if "tenants" in result else twins(result["classes"])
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


def place(mistake: dict[str, Any], files: list[str]) -> str:
    """Where to find it in the input, as far as that is known."""
    parts = [f"{key} {mistake[key]}" for key in ("tenant", "id") if mistake.get(key) is not None]
    if mistake["line"] is not None:
        parts += [mistake["file"]] * (len(files) > 1) + [f"line {mistake['line']}"]
    return ", ".join(parts)
