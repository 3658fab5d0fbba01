import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from streamnb.cli.options import DEFAULT_CONFIG, AsJson, ConfigPath, read_config
from streamnb.display import counted


def status(config_path: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the running group as Kafka sees it: workers, lag, the model and dead letters."""
    from rich.console import Console

    from streamnb.operations.group import group_status
    from streamnb.terminal import main_figures, plain

    found = group_status(read_config(config_path))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    console = Console(highlight=False)
    for name, fact in _facts(found):
        console.print(plain(f"{name:<14}{fact}"), soft_wrap=True)
    if found["model"] and (recent := found["model"]["quality"]["recent"])["examples"]:
        console.print()
        console.print(plain(f"The last {counted(recent['examples'], 'example')}", "bold"))
        console.print(main_figures(recent))


def _facts(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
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
    yield (
        "Model",
        f"{counted(model['examples'], 'example')}, {counted(model['classes'], 'class', 'es')}",
    )
    note = "" if model["matches_config"] else " (its [features] or [model] differ from this config)"
    yield "Features", ", ".join(model["features"]) + note
    yield "Decided by", "the refinement" if model["refined"] else "naive Bayes"
    if target := model["target_precision"]:
        threshold = f"{model['threshold']:.3f}" if model["threshold"] < 1 else "none yet"
        yield "Threshold", f"{threshold}, for a precision of {target:.1%}"


def _dead_letters(letters: dict[str, Any]) -> str:
    text = ", ".join(f"{n:,} {reason}" for reason, n in letters["waiting"].items()) or "none"
    if letters["replayed"]:
        text += f", besides {letters['replayed']:,} that were replayed"
    return text if letters["complete"] else f"{text} (only the newest were counted)"
