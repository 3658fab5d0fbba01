"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("streamnb.toml")

ConfigPath = Annotated[Path, typer.Option("--config", "-c", help="The config file.")]
Files = Annotated[
    list[Path], typer.Argument(help="JSON Lines, CSV or TSV, perhaps gzipped; - is standard input.")
]
Columns = Annotated[
    str | None, typer.Option(help="The columns of a file with no header, such as `label,text`.")
]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, such as `cp1252`.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def column_names(columns: str | None) -> list[str] | None:
    return None if columns is None else [name.strip() for name in columns.split(",")]
