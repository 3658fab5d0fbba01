"""What `status` says of a group besides its quality, on the terminal and on the page."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from streamnb.display import counted

Fact = tuple[str, str]


def group_facts(found: dict[str, Any]) -> Iterator[Fact]:
    yield "Group", f"{found['name']}, on cluster {found['cluster']}"
    yield "Workers", str(found["workers"] or "none")
    lags = Counter[str]()
    for partition in found["partitions"]:
        lags[partition["topic"]] += partition["lag"]
    yield "Lag", ", ".join(f"{lag:,} in {topic}" for topic, lag in lags.items())
    yield "Dead letters", _dead_letters(found["dead_letters"])
    if not (model := found["model"]):
        yield "Model", found["problem"]
        return
    note = "" if model["matches_config"] else " (its [features] or [model] differ from this config)"
    yield "Features", ", ".join(model["features"]) + note


def model_facts(model: dict[str, Any]) -> Iterator[Fact]:
    """Of the model for one label field, or of all the tenants' models for it."""
    size = f"{counted(model['examples'], 'example')}, {counted(model['classes'], 'class', 'es')}"
    if "tenants" in model:
        yield "Models", f"{size} in all"
    else:
        yield "Model", size
        yield "Decided by", "the refinement" if model["refined"] else "naive Bayes"
    if (threshold := model["threshold"]) is not None:
        overall = model["quality"]["overall"]
        bound = "at most " * (overall["checked"] < overall["examples"])
        least = f"{threshold:.3f}" if threshold < 1 else "none yet"
        yield "Threshold", f"{least}, for a precision of {bound}{model['target_precision']:.1%}"
    if default := model["default_label"]:
        yield "No label", f"counts as {default}, so a case that nobody reports flatters recall"


def _dead_letters(letters: dict[str, Any]) -> str:
    text = ", ".join(f"{n:,} {reason}" for reason, n in letters["waiting"].items()) or "none"
    if letters["replayed"]:
        text += f", besides {letters['replayed']:,} that were replayed"
    return text if letters["complete"] else f"{text} (only the newest were counted)"
