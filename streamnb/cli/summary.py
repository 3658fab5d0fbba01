"""A snapshot's summary on a terminal."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rich.console import RenderableType
from rich.filesize import decimal as size

from streamnb.display import percent
from streamnb.terminal import plain, quality, table

_LISTED_TENANTS = 20


def rendered(summary: dict[str, Any]) -> Iterator[RenderableType]:
    yield from _overview(summary)
    if "tenants" in summary:
        yield from _tenants(summary["tenants"])
    elif "targets" in summary:
        for target, model in summary["targets"].items():
            yield from ("", plain(f"Label field {target}", "bold"))
            yield from _facts({"Examples": f"{model['examples']:,}", **_decision(model)})
            yield from _model(model)
    else:
        yield from _model(summary)
    if summary["snapshots"]:
        yield from ("", plain("Kept snapshots, for `inspect` and `restore`", "bold"))
    for kept in summary["snapshots"]:
        yield plain(f"{kept['path']}  {size(kept['bytes'])}")


def _tenants(tenants: dict[str, dict[str, int]]) -> Iterator[RenderableType]:
    rows = table("Tenant", "Examples", "Classes", "Memory")
    for name, row in islice(tenants.items(), _LISTED_TENANTS):
        rows.add_row(plain(name), f"{row['examples']:,}", f"{row['classes']:,}", size(row["bytes"]))
    yield from ("", rows)
    if len(tenants) > _LISTED_TENANTS:
        yield plain(f"and {len(tenants) - _LISTED_TENANTS:,} more, which --json lists")
    yield plain("--tenant shows one in full.")


def _model(summary: dict[str, Any]) -> Iterator[RenderableType]:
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


def _overview(summary: dict[str, Any]) -> Iterator[RenderableType]:
    half_life, log = summary["half_life"], summary["log"]
    facts = {
        "Snapshot": summary["snapshot"],
        "Saved" if summary["snapshot"] else "Read": summary["created"]
        .replace("T", " ")
        .replace("+00:00", " UTC"),
        "Tenant": summary.get("tenant"),
        "Tenants": "tenants" in summary and f"{len(summary['tenants']):,}",
        "Examples": f"{summary['examples']:,}",
        "Half-life": f"{half_life:,g} examples" if isinstance(half_life, float) else half_life,
        **(_decision(summary) if "classes" in summary else {}),
        "Model log": f"offset {log['offset']:,}, on cluster {log['cluster']}"
        if log
        else "none: it was last taught without Kafka",
        "Read up to": log and ", ".join(f"{name} {at:,}" for name, at in log["read"].items()),
    }
    yield from _facts(facts)


def _decision(model: dict[str, Any]) -> dict[str, str]:
    return {
        "Decided by": "the refinement" if model["refinement"]["decides"] else "naive Bayes",
        "Temperature": f"{model['temperature']:.3g}",
    }


def _facts(facts: dict[str, Any]) -> Iterator[RenderableType]:
    for name, fact in facts.items():
        if fact:
            yield plain(f"{name:<13}{fact}")
