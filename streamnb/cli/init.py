import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from streamnb.cli.options import Columns, Encoding, column_names
from streamnb.errors import Fatal


def init(
    sample: Annotated[
        Path,
        typer.Argument(
            help="Labelled events: JSON, CSV, TSV, Parquet or Excel; - is standard input."
        ),
    ],
    label: Annotated[
        list[str] | None,
        typer.Option(
            help="The field that holds the class; `label` by default. Repeat for several."
        ),
    ] = None,
    tenant: Annotated[
        str | None, typer.Option(help="A field with a model of its own for each value.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The model's name; by default the file's.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Print a config inferred from a sample. Save it with `> streamnb.toml`."""
    from streamnb.config import TopicName
    from streamnb.files import read_file
    from streamnb.infer.proposal import propose
    from streamnb.infer.sample import take_sample
    from streamnb.infer.writing import default_name, write_config

    try:
        name = TypeAdapter(TopicName).validate_python(name or default_name(sample))
    except ValidationError:
        raise Fatal(
            "--name starts the names of topics: use up to 200 of a-z, A-Z, 0-9, '.', '_' and '-'."
        ) from None
    taken = take_sample(read_file(sample, columns=column_names(columns), encoding=encoding))
    source = "standard input" if sample == Path("-") else sample.name
    proposal = propose(taken, label or ["label"], tenant)
    # TOML is UTF-8, whatever the terminal's encoding.
    sys.stdout.buffer.write(write_config(proposal, taken, name, source).encode())
