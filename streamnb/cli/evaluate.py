import json
import logging
import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from streamnb.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    Columns,
    ConfigPath,
    Encoding,
    Files,
    column_names,
    read_config,
)
from streamnb.errors import Fatal

log = logging.getLogger(__name__)


def evaluate(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    snapshot: Annotated[
        Path | None, typer.Option(help="Test this snapshot, or a state folder's newest, frozen.")
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Test in the random order in which `train` learns.")
    ] = False,
    as_json: AsJson = False,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with plots.")] = None,
) -> None:
    """Measure the model on labelled files: each row is scored, then learned. No state changes."""
    config = read_config(config_path)
    if report:
        _check_report(report, [*files, config_path, *filter(None, [snapshot])])

    from streamnb.evaluation import terminal, wording
    from streamnb.evaluation.run import Evaluation
    from streamnb.state.find import find_snapshot

    names = ["stdin" if path == Path("-") else str(path) for path in files]
    frozen = find_snapshot(snapshot)[1] if snapshot else None
    evaluation = Evaluation(config, names, frozen, shuffle)
    with closing(terminal.read_with_bar(files, config, column_names(columns), encoding)) as batches:
        for file, rows in batches:
            evaluation.feed(file, rows)
    result = evaluation.finish()
    if as_json:
        print(json.dumps(result, allow_nan=False))
    else:
        terminal.print_result(result)
    for warning in wording.warnings(result):
        log.warning(warning)
    if report:
        from streamnb.evaluation.clues import clues_to_classes
        from streamnb.evaluation.page import page

        clues = clues_to_classes(evaluation.model, config.features)
        report.write_text(page(result, clues), encoding="utf-8")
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
