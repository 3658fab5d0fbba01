"""An evaluation on the terminal: a bar while it runs, and then its result."""

from collections.abc import Generator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from streamnb.config import Config
from streamnb.display import percent
from streamnb.evaluation import figures, wording
from streamnb.evaluation.wording import dead_letter_line
from streamnb.files import Rows, read_file
from streamnb.pipeline.engine import batch_rows
from streamnb.terminal import class_figures, main_figures, plain, table

_MISTAKES = 3


def read_with_bar(
    paths: Sequence[Path], config: Config, columns: list[str] | None, encoding: str | None
) -> Generator[tuple[int, Rows]]:
    """The rows of each file, with its number. A pipe has no size, so its bar only pulses."""
    console = Console(stderr=True)
    total = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
    done = [0] * len(paths)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Evaluating", total=total)

        def note(count: int) -> None:
            done[file] = count

        for file, path in enumerate(paths):
            for rows in read_file(
                path,
                config,
                columns=columns,
                encoding=encoding,
                size=batch_rows(config),
                floats=True,
                progress=note,
            ):
                yield file, rows
                bar.update(task, completed=sum(done))


def print_result(result: wording.Result) -> None:
    console = Console()
    print_target(console, result)
    console.print(plain(wording.summary(result)), "", main_figures(result), sep="\n")
    if result["main_figure"] == "average_precision":
        print_figures(console, figures.at_recall(result["rare_class"]))
    print_figures(console, figures.at_precision(result))
    if result["at_familiarity"]:
        print_figures(console, figures.at_familiarity(result))
    if "tenants" in result:
        print_figures(console, figures.worst_tenants(result["tenants"]))
    console.print("", class_figures(result), sep="\n")
    _print_mistakes(console, result)


def print_dead_letters(result: wording.Result) -> None:
    if first := result["dead_letters"]["first"]:
        console = Console()
        console.print()
        for line in [wording.dead_letters(result), *(f"  {dead_letter_line(x)}" for x in first)]:
            console.print(plain(line), soft_wrap=True)


def print_comparison(comparison: wording.Result) -> None:
    console = Console()
    print_target(console, comparison)
    console.print(plain(wording.summary(comparison["configs"][0])))
    console.print(plain(wording.conclusion(comparison)))
    print_figures(console, figures.side_by_side(comparison))
    print_figures(console, figures.changed_classes(comparison))


def print_figures(console: Console, shown: figures.Figures) -> None:
    made = table(*shown.headings)
    for row in shown.rows:
        made.add_row(*map(plain, row))
    console.print("", plain(shown.title, "bold"), made, sep="\n")
    if shown.note:
        console.print(plain(shown.note, "dim"))


def print_target(console: Console, part: wording.Result) -> None:
    if "target" in part:
        console.print()
        console.rule(plain(part["target"], "bold"), align="left", style="dim")


def _print_mistakes(console: Console, result: wording.Result) -> None:
    if mistakes := result["confident_mistakes"][:_MISTAKES]:
        console.print("", plain("The most confident mistakes", "bold"), sep="\n")
    for mistake in mistakes:
        said = f"{mistake['prediction']} at {percent(mistake['probability'])}"
        place = wording.place(mistake, result["files"])
        console.print(plain(f"{said}, labelled {mistake['label']}{place and f' ({place})'}"))
        values = ", ".join(f"{name}: {value}" for name, value in mistake["features"].items())
        console.print(plain(f"  {values}", "dim"), no_wrap=True, overflow="crop")
