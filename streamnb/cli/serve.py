from contextlib import ExitStack
from typing import Annotated

import typer

from streamnb import logs
from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config

AcceptLoss = Annotated[
    bool,
    typer.Option(
        "--accept-lost-input", help="Go on past input that was deleted before it was read."
    ),
]


def serve(config_path: ConfigPath = DEFAULT_CONFIG, accept_loss: AcceptLoss = False) -> None:
    """Learn from Kafka and publish predictions, until SIGTERM or Ctrl-C."""
    from streamnb.service.shutdown import on_signals

    stop = on_signals()  # before the slow imports
    logs.configure(service=True)
    config = read_config(config_path)
    from streamnb.service.service import Service
    from streamnb.service.status import Status

    status = Status()
    with ExitStack() as stack:
        if config.http.listen:
            from streamnb.http.worker import monitored

            stack.enter_context(monitored(config.http.listen, config, status))
        Service(config, status, stop, accept_loss).run()
