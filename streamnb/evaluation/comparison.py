"""Two configs on the same rows."""

import math
import shutil
import sqlite3
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.evaluation.run import Evaluation
from streamnb.evaluation.wording import Result
from streamnb.files import Rows
from streamnb.pipeline.router import Router

_LEAST_STRETCHES = 8


Reader = Callable[[Sequence[Path], Config], Generator[tuple[int, Rows]]]


def feed_the_same_rows(
    evaluations: Sequence[Evaluation], files: Sequence[Path], read: Reader
) -> None:
    """A row that one config refuses is left out of both, or the stricter one could look better."""
    with _rereadable(files) as paths, closing(_Refusals()) as refusals:
        for number, evaluation in enumerate(evaluations):
            with closing(read(paths, evaluation.config)) as batches:
                refusals.note(number, evaluation.config, batches)
        for number, evaluation in enumerate(evaluations):
            with closing(read(paths, evaluation.config)) as batches:
                for file, rows in batches:
                    evaluation.feed(file, rows, refusals.only_by_another(number, file, rows))


@contextmanager
def _rereadable(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Each config reads a table in its own way, so a pipe is copied to a temporary file."""
    with TemporaryDirectory(prefix="streamnb-") as folder:
        yield [
            path if str(path) != "-" and path.is_file() else _copy(path, Path(folder, str(number)))
            for number, path in enumerate(paths)
        ]


def _copy(pipe: Path, folder: Path) -> Path:
    folder.mkdir()
    standard = str(pipe) == "-"
    path = folder / ("stdin" if standard else pipe.name)
    opened = nullcontext(sys.stdin.buffer) if standard else pipe.open("rb")
    with opened as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    return path


class _Refusals:
    """The rows that each config cannot read, in a temporary file."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE refused (file, line, config, PRIMARY KEY (file, line, config))"
        )

    def note(self, number: int, config: Config, batches: Iterable[tuple[int, Rows]]) -> None:
        router = Router(config, test=True)
        for file, rows in batches:
            refused = [(file, rows.lines[row], number) for row in router.read(rows.events).faults]
            self._database.executemany("INSERT OR IGNORE INTO refused VALUES (?, ?, ?)", refused)

    def only_by_another(self, number: int, file: int, rows: Rows) -> set[int]:
        """The lines among these that this config must leave out, although it could read them."""
        query = """
            SELECT line FROM refused WHERE file = ? AND line BETWEEN ? AND ?
            GROUP BY line HAVING NOT max(config = ?)
        """
        bounds = min(rows.lines), max(rows.lines)
        with closing(self._database.execute(query, (file, *bounds, number))) as found:
            return {line for (line,) in found}

    def close(self) -> None:
        self._database.close()


def paired_targets(first: Config, second: Config) -> list[tuple[str, str]]:
    """The label fields to compare: those of one name, or the only one of each."""
    ours, theirs = first.events.targets, second.events.targets
    if len(ours) == len(theirs) == 1:
        return [(ours[0], theirs[0])]
    if pairs := [(name, name) for name in ours if name in theirs]:
        return pairs
    raise Fatal("The configs have no label field in common, so there is nothing to compare.")


def comparisons(
    paths: Sequence[Path], evaluations: Sequence[Evaluation], chosen: str | None
) -> list[Result]:
    """Finish both, and compare each label field for which both had examples."""
    first, second = (
        {own.get("target", each.config.events.targets[0]): own for own in each.finish(chosen)}
        for each in evaluations
    )
    pairs = paired_targets(*(each.config for each in evaluations))
    found = [compared(paths, first[a], second[b]) for a, b in pairs if a in first and b in second]
    if not found:
        raise Fatal("No row has a label in a field that both configs read.")
    return found


def compared(paths: Sequence[Path], first: Result, second: Result) -> dict[str, Any]:
    results = zip(paths, (first, second), strict=True)
    target = first.get("target") or second.get("target")
    return ({"target": target} if target else {}) | {
        "configs": [{"config": str(path)} | result for path, result in results],
        "accuracy_gain": second["accuracy"] - first["accuracy"],
        "accuracy_margin": _margin(first["learning_curve"], second["learning_curve"]),
    }


def _margin(first: list[dict[str, float]], second: list[dict[str, float]]) -> float | None:
    """Two standard errors of the gain, from how it varies between stretches of the stream."""
    ends = [point["labels"] for point in first]
    if len(ends) < _LEAST_STRETCHES or ends != [point["labels"] for point in second]:
        return None
    gains = np.array([b["recent"] - a["recent"] for a, b in zip(first, second, strict=True)])
    shares = np.diff(ends, prepend=0) / ends[-1]
    deviations = shares * (gains - shares @ gains)
    return 2 * math.sqrt(deviations @ deviations * len(ends) / (len(ends) - 1))
