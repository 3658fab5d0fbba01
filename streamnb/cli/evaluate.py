import json
import logging
import os
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamnb.cli.options import (
    DEFAULT_CONFIG,
    STDIN,
    AsJson,
    Columns,
    Encoding,
    Files,
    column_names,
    read_config,
)
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.evaluation.run import Evaluation

log = logging.getLogger(__name__)


def evaluate(
    files: Files,
    config_paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--config",
            "-c",
            help="The config file. Given twice, two are compared on the same rows.",
            show_default=str(DEFAULT_CONFIG),
        ),
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    snapshot: Annotated[
        Path | None, typer.Option(help="Test this snapshot, or a state folder's newest, frozen.")
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Test in the random order in which `train` learns.")
    ] = False,
    chosen: Annotated[
        str | None,
        typer.Option("--class", help="Show thresholds for this class, in place of the rarest."),
    ] = None,
    as_json: AsJson = False,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with plots.")] = None,
) -> None:
    """Measure the model on labelled files: each row is scored, then learned. No state changes."""
    paths = config_paths or [DEFAULT_CONFIG]
    if len(paths) > 2:
        raise Fatal(f"--config was given {len(paths)} times. Give one, or two to compare.")
    configs = [read_config(path) for path in paths]
    if report:
        _check_report(report, [*files, *paths, *filter(None, [snapshot])])

    from streamnb.evaluation.comparison import compared, feed_the_same_rows
    from streamnb.evaluation.run import Evaluation
    from streamnb.evaluation.terminal import read_with_bar
    from streamnb.state.find import find_snapshot

    names = ["stdin" if path == STDIN else str(path) for path in files]
    read = partial(read_with_bar, columns=column_names(columns), encoding=encoding)
    evaluations = [
        Evaluation(config, names, find_snapshot(snapshot)[1] if snapshot else None, shuffle)
        for config in configs
    ]
    if len(evaluations) == 2:
        feed_the_same_rows(evaluations, files, read)
        results = [evaluation.finish(chosen) for evaluation in evaluations]
        _show_comparison(compared(paths, *results), as_json, report)
    else:
        [evaluation] = evaluations
        with closing(read(files, evaluation.config)) as batches:
            for file, rows in batches:
                evaluation.feed(file, rows)
        _show(evaluation, evaluation.finish(chosen), as_json, report)


def _show(
    evaluation: "Evaluation", result: dict[str, Any], as_json: bool, report: Path | None
) -> None:
    from streamnb.evaluation import terminal, wording

    (_print_json if as_json else terminal.print_result)(result)
    for warning in wording.warnings(result):
        log.warning(warning)
    if report:
        from streamnb.evaluation.clues import clues_to_classes
        from streamnb.evaluation.page import page

        _write(report, page(result, clues_to_classes(evaluation.model, evaluation.config.features)))


def _show_comparison(comparison: dict[str, Any], as_json: bool, report: Path | None) -> None:
    from streamnb.evaluation import terminal, wording

    (_print_json if as_json else terminal.print_comparison)(comparison)
    for warning in wording.comparison_warnings(comparison):
        log.warning(warning)
    if report:
        from streamnb.evaluation.page import comparison_page

        _write(report, comparison_page(comparison))


def _print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def _write(report: Path, page: str) -> None:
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
