from pathlib import Path
from typing import Annotated

import typer

from streamnb import logs
from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config

FromSnapshot = Annotated[
    Path | None,
    typer.Option(help="Answer from this snapshot, or a state folder's newest, with no broker."),
]


def api(config_path: ConfigPath = DEFAULT_CONFIG, snapshot: FromSnapshot = None) -> None:
    """Answer `POST /predict` from a read-only copy of the model, until SIGTERM or Ctrl-C."""
    from streamnb.service.shutdown import on_signals

    stop = on_signals()  # before the slow imports
    logs.configure(service=True)
    config = read_config(config_path)
    from streamnb.http.service import run

    run(config, snapshot, stop)
