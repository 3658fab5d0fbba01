"""An evaluation on the terminal: a bar while it runs, and then its result."""

from collections.abc import Generator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from streamnb.cli.tables import plain, quality
from streamnb.config import Config
from streamnb.evaluation import wording
from streamnb.evaluation.wording import dead_letter_line
from streamnb.files import Rows, read_file
from streamnb.pipeline.engine import BATCH_ROWS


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
                path, config, columns=columns, encoding=encoding, size=BATCH_ROWS, progress=note
            ):
                yield file, rows
                bar.update(task, completed=sum(done))


def print_result(result: wording.Result) -> None:
    console = Console()
    console.print(plain(wording.summary(result)), "", quality(result), sep="\n")
    if first := result["dead_letters"]["first"]:
        console.print()
        for line in [wording.dead_letters(result), *(f"  {dead_letter_line(x)}" for x in first)]:
            console.print(plain(line), soft_wrap=True)
