"""A snapshot's summary on a terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.filesize import decimal as size

from streamnb.display import percent
from streamnb.terminal import plain, quality, table


def rendered(summary: dict[str, Any]) -> Iterator[RenderableType]:
    yield from _overview(summary)
    total = sum(summary["classes"].values()) or 1.0
    classes = table("Class", "Weight", "Share")
    for label, weight in summary["classes"].items():
        figure = f"{weight:,.0f}" if weight.is_integer() else f"{weight:,.2f}"
        classes.add_row(plain(label), figure, percent(weight / total))
    features = table("Feature", "Type", "Values", "Memory")
    for name, row in summary["features"].items():
        values = "-" if row["type"] in ("number", "bits") else f"{row['values']:,}"
        features.add_row(plain(name), row["type"], values, size(row["bytes"]))
    yield from ("", classes, "", features)
    for name, row in summary["features"].items():
        if "model" in row:
            yield plain(f"{name} is embedded by {row['model']}, with the digest {row['digest']}")
    overall, recent = summary["quality"]["overall"], summary["quality"]["recent"]
    if overall["examples"]:
        yield from (
            "",
            plain("Live quality: each example was scored before it was learned", "bold"),
        )
        yield quality(overall)
    if 0 < recent["examples"] < overall["examples"]:
        yield from ("", plain(f"The last {recent['examples']:,} examples", "bold"), quality(recent))
    if summary["snapshots"]:
        yield from ("", plain("Kept snapshots, for `inspect` and `restore`", "bold"))
    for kept in summary["snapshots"]:
        yield plain(f"{kept['path']}  {size(kept['bytes'])}")


def _overview(summary: dict[str, Any]) -> Iterator[RenderableType]:
    half_life, log = summary["half_life"], summary["log"]
    facts = {
        "Snapshot": summary["snapshot"],
        "Saved" if summary["snapshot"] else "Read": summary["created"]
        .replace("T", " ")
        .replace("+00:00", " UTC"),
        "Examples": f"{summary['examples']:,}",
        "Half-life": f"{half_life:,g} examples" if isinstance(half_life, float) else half_life,
        "Decided by": "the refinement" if summary["refinement"]["decides"] else "naive Bayes",
        "Temperature": f"{summary['temperature']:.3g}",
        "Model log": f"offset {log['offset']:,}, on cluster {log['cluster']}"
        if log
        else "none: it was last taught without Kafka",
        "Read up to": log and ", ".join(f"{name} {at:,}" for name, at in log["read"].items()),
    }
    for name, fact in facts.items():
        if fact:
            yield plain(f"{name:<13}{fact}")
