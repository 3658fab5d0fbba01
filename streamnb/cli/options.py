"""Options that several commands share."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.progress import ProgressLog

if TYPE_CHECKING:
    from streamnb.config import Config
    from streamnb.files import Rows

DEFAULT_CONFIG = Path("streamnb.toml")
STDIN = Path("-")

ConfigPath = Annotated[Path, typer.Option("--config", "-c", help="The config file.")]
Files = Annotated[
    list[Path],
    typer.Argument(help="JSON, CSV, TSV, Parquet or Excel; - is standard input."),
]
Columns = Annotated[
    str | None, typer.Option(help="The columns of a file with no header, such as `label,text`.")
]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, such as `cp1252`.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Start from an empty model.")]
Tenant = Annotated[str | None, typer.Option(help="Only this tenant.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def read_config(path: Path) -> "Config":
    """The import waits until here, since `--help` should not have to load numba."""
    from streamnb.config import load_config

    return load_config(path)


def read_all(
    files: list[Path], config: "Config", columns: str | None, encoding: str | None
) -> Iterator[tuple[str, "Rows"]]:
    """Batches for the engine, each with the name of its file."""
    from streamnb.files import read_file
    from streamnb.pipeline.engine import batch_rows

    names, size = column_names(columns), batch_rows(config)
    progress = ProgressLog("Read")
    for path in files:
        for rows in read_file(
            path, config, columns=names, encoding=encoding, size=size, floats=True
        ):
            yield name_of(path), rows
            if path != STDIN:  # a stream may go on for days
                progress.add(len(rows.lines))


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def column_names(columns: str | None) -> list[str] | None:
    return None if columns is None else [name.strip() for name in columns.split(",")]
