from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamnb.cli import results
from streamnb.cli.options import (
    AsJson,
    Columns,
    Encoding,
    Files,
    column_names,
    name_of,
)
from streamnb.cli.results import ConfigPaths, Report, Tenant

if TYPE_CHECKING:
    from streamnb.evaluation.run import Evaluation


def evaluate(
    files: Files,
    config_paths: ConfigPaths = None,
    columns: Columns = None,
    encoding: Encoding = None,
    snapshot: Annotated[
        Path | None, typer.Option(help="Test this snapshot, or a state folder's newest, frozen.")
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Test in a seeded random order.")
    ] = False,
    chosen: Annotated[
        str | None,
        typer.Option("--class", help="Show thresholds for this class, in place of the rarest."),
    ] = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Measure the model on labelled files: each row is scored, then learned. No state changes."""
    inputs = [*files, *filter(None, [snapshot])]
    paths, configs = results.open_configs(config_paths, tenant, report, inputs)

    from streamnb.evaluation.comparison import comparisons, feed_the_same_rows
    from streamnb.evaluation.run import Evaluation
    from streamnb.evaluation.terminal import read_with_bar
    from streamnb.state.find import find_snapshot

    names = list(map(name_of, files))
    read = partial(read_with_bar, columns=column_names(columns), encoding=encoding)
    frozen = find_snapshot(snapshot)[1] if snapshot else None
    evaluations = [Evaluation(config, names, frozen, shuffle, tenant) for config in configs]
    if len(evaluations) == 2:
        feed_the_same_rows(evaluations, files, read)
        results.show_comparisons(comparisons(paths, evaluations, chosen), as_json, report)
    else:
        [evaluation] = evaluations
        with closing(read(files, evaluation.config)) as batches:
            for file, rows in batches:
                evaluation.feed(file, rows)
        _show(evaluation, evaluation.finish(chosen), as_json, report)


def _show(
    evaluation: "Evaluation", parts: list[dict[str, Any]], as_json: bool, report: Path | None
) -> None:
    from streamnb.evaluation import terminal, wording

    if as_json:
        results.print_json(results.by_target(parts))
    else:
        for result in parts:
            terminal.print_result(result)
        terminal.print_dead_letters(parts[0])
    results.warn(parts, wording.warnings)
    if report:
        from streamnb.evaluation.page import page

        shown = [(result, evaluation.clues(result)) for result in parts]
        results.write_report(report, page(f"Evaluation of {evaluation.config.name}", shown))
