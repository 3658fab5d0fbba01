import sys
from contextlib import closing, suppress
from itertools import islice
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config


def watch(
    config_path: ConfigPath = DEFAULT_CONFIG,
    new: Annotated[bool, typer.Option("--new", help="Skip what the topic already holds.")] = False,
    dead_letters: Annotated[
        bool, typer.Option("--dead-letters", help="Follow the dead letters instead.")
    ] = False,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON Lines, as when the output is piped.")
    ] = False,
) -> None:
    """Follow the predictions, from the beginning of their topic."""
    from streamnb.operations.following import Tail
    from streamnb.operations.lines import lines_of

    config, as_json = read_config(config_path), as_json or not sys.stdout.isatty()
    topic = config.kafka.dead_letter_topic if dead_letters else config.kafka.output_topic
    with suppress(KeyboardInterrupt), closing(Tail(config, topic, new).records()) as polled:
        lines = (line for records in polled for line in lines_of(records, dead_letters, as_json))
        for line in islice(lines, count):
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
