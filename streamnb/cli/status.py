import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamnb.cli import results
from streamnb.cli.facts import Fact, group_facts, model_facts
from streamnb.cli.options import AsJson
from streamnb.cli.results import ConfigPaths, Report, Tenant
from streamnb.display import counted
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from rich.console import Console

    from streamnb.operations.group import Group


def status(
    config_paths: ConfigPaths = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Show the running group as Kafka sees it: workers, lag, the model and dead letters."""
    from streamnb.operations.group import group_status

    paths, configs = results.open_configs(config_paths, tenant, report)
    groups = [group_status(config, tenant) for config in configs]
    if len(groups) == 2:
        _compare(paths, groups, as_json, report)
        return
    [group] = groups
    if as_json:
        print(json.dumps(group.found, indent=2))
    else:
        _print(group.found)
    results.warn(_models(group.found), lambda model: model["warnings"])
    if report:
        results.write_report(report, _page(group))


def _models(found: dict[str, Any]) -> list[dict[str, Any]]:
    """That of each label field."""
    if not (model := found["model"]):
        return []
    return [own | {"target": name} for name, own in model.get("targets", {}).items()] or [model]


def _print(found: dict[str, Any]) -> None:
    from rich.console import Console

    from streamnb.evaluation.terminal import print_target

    console = Console(highlight=False)
    _print_facts(console, list(group_facts(found)))
    for model in _models(found):
        print_target(console, model)
        _print_facts(console, list(model_facts(model)))
        _print_quality(console, model)


def _print_facts(console: "Console", facts: list[Fact]) -> None:
    from streamnb.terminal import plain

    for name, fact in facts:
        console.print(plain(f"{name:<14}{fact}"), soft_wrap=True)


def _print_quality(console: "Console", model: dict[str, Any]) -> None:
    """The recent labels hold few of a rare class, so its overall figures are shown too."""
    from streamnb.evaluation import figures, terminal
    from streamnb.terminal import main_figures, plain

    recent, overall = model["quality"]["recent"], model["quality"]["overall"]
    if not recent["examples"]:
        return
    whose = "Each tenant's newest, together" if "tenants" in model else "The last"
    windows = {f"{whose} {counted(recent['examples'], 'example')}": recent}
    if recent["rare_class"] and overall["examples"] > recent["examples"]:
        windows[f"All {overall['examples']:,} examples"] = overall
    for title, quality in windows.items():
        console.print("", plain(title, "bold"), main_figures(quality), sep="\n")
    if "tenants" in model:
        terminal.print_figures(console, figures.worst_tenants(model["tenants"]))


def _page(group: "Group") -> str:
    from streamnb.evaluation.page import page

    facts = [("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"), *group_facts(group.found)]
    for model in _models(group.found):
        whose = f" ({model['target']})" if "target" in model else ""
        facts += [(name + whose, fact) for name, fact in model_facts(model)]
    parts = group.standing.live_results() if group.standing else []
    if not parts:
        facts.append(("Figures", "none yet, as no label has come"))
    return page(f"Status of {group.found['name']}", parts, facts)


def _compare(paths: list[Path], groups: list["Group"], as_json: bool, report: Path | None) -> None:
    from rich.console import Console

    from streamnb.operations.standing import live_comparisons

    first, second = (group.found for group in groups)
    if (first["name"], first["cluster"]) == (second["name"], second["cluster"]):
        raise Fatal(f"Both configs name the service {first['name']!r}. A challenger has its own.")
    console, standings = Console(highlight=False), []
    for group in groups:
        if not as_json:
            _print_facts(console, list(group_facts(group.found)))
            console.print()
        if group.standing is None:
            raise Fatal(f"There is nothing to compare. {group.found['problem']}")
        standings.append(group.standing)
    comparisons = live_comparisons(paths, *standings)
    results.show_comparisons(comparisons, as_json, report, {"groups": [first, second]})
