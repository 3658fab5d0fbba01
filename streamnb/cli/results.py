"""How `evaluate` and `status` take their configs, and put out results and comparisons."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamnb.cli.options import DEFAULT_CONFIG, read_config
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.config import Config

log = logging.getLogger(__name__)

Part = dict[str, Any]
"""A result or a comparison, for one label field."""

ConfigPaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--config",
        "-c",
        help="The config file. Given twice, the two are compared on the same labels.",
        show_default=str(DEFAULT_CONFIG),
    ),
]
Report = Annotated[Path | None, typer.Option(help="Write an HTML page with plots.")]
Tenant = Annotated[str | None, typer.Option(help="Look at this tenant alone.")]


def open_configs(
    paths: list[Path] | None, tenant: str | None, report: Path | None, inputs: Sequence[Path] = ()
) -> tuple[list[Path], list["Config"]]:
    """One or two, checked against the options. `inputs` are the command's other files."""
    paths = paths or [DEFAULT_CONFIG]
    if len(paths) > 2:
        raise Fatal(f"--config was given {len(paths)} times. Give one, or two to compare.")
    configs = list(map(read_config, paths))
    if tenant is not None and not all(config.events.tenant for config in configs):
        raise Fatal("--tenant needs events.tenant in the config.")
    if report:
        _check_report(report, [*inputs, *paths])
    return paths, configs


def by_target(parts: Sequence[Part]) -> dict[str, Any]:
    """The one part as it is, or with a list in `events.label`, each under its label field."""
    if "target" in parts[0]:
        return {"targets": {part["target"]: part for part in parts}}
    return parts[0]


def warn(parts: Sequence[Part], warnings_of: Callable[[Part], Iterable[str]]) -> None:
    """What holds for every label field is said once."""
    found = [list(warnings_of(part)) for part in parts]
    common = [each for own in found[:1] for each in own if all(each in other for other in found)]
    for warning in common:
        log.warning("%s", warning)
    for part, own in zip(parts, found, strict=True):
        for warning in filterfalse(common.__contains__, own):
            log.warning("%s: %s", part["target"], warning)


def show_comparisons(
    comparisons: Sequence[Part],
    as_json: bool,
    report: Path | None,
    more_json: dict[str, Any] | None = None,
) -> None:
    from streamnb.evaluation import terminal, wording

    if as_json:
        print_json(by_target(comparisons) | (more_json or {}))
    else:
        for comparison in comparisons:
            terminal.print_comparison(comparison)
    warn(comparisons, wording.comparison_warnings)
    if report:
        from streamnb.evaluation.page import comparison_page

        write_report(report, comparison_page(comparisons))


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def write_report(report: Path, page: str) -> None:
    report.write_text(page, encoding="utf-8")
    log.info("Wrote %s", report)


def _check_report(report: Path, inputs: list[Path]) -> None:
    """Fail before a long run, not after it."""
    if find_spec("matplotlib") is None:
        raise Fatal('--report needs matplotlib. In your clone, run: pip install ".[report]"')
    if report.exists() and any(path.exists() and report.samefile(path) for path in inputs):
        raise Fatal(f"The report would overwrite {report}, which is an input. Name another file.")
    if report.is_dir():
        raise Fatal(f"{report} is a folder. Name a file, such as {report / 'report.html'}.")
    if not os.access(report if report.exists() else report.parent, os.W_OK):
        raise Fatal(f"Cannot write {report}: its folder is missing, or it is read-only.")
