import logging
import sys
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from streamnb.cli.options import (
    DEFAULT_CONFIG,
    STDIN,
    Columns,
    ConfigPath,
    Encoding,
    Files,
    column_names,
    name_of,
    read_config,
)
from streamnb.display import counted
from streamnb.errors import Fatal, Transient

log = logging.getLogger(__name__)

Topic = Annotated[str | None, typer.Option(help="One of the input topics; by default the first.")]
Key = Annotated[
    str | None,
    typer.Option(
        metavar="FIELD",
        help="Spread the rows over the partitions by this field. Without it, all go to "
        "partition 0, which keeps their order.",
    ),
]


def send(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    topic: Topic = None,
    key: Key = None,
) -> None:
    """Publish the rows of files to the input topic."""
    from streamnb.files import read_file
    from streamnb.kafka.connect import connect
    from streamnb.operations.sending import Sender

    config, names, refused = read_config(config_path), column_names(columns), 0
    topic = _chosen(topic, config.kafka.input_topics)
    if missing := [path for path in files if path != STDIN and not path.exists()]:
        raise Fatal(f"There is no file {missing[0]}. Nothing was sent.")
    read = partial(read_file, config=config, columns=names, encoding=encoding, all_columns=True)
    with closing(connect(config)) as client:
        sender = Sender(client, config, topic, key)
        for path in files:
            name, sender.line = name_of(path), 0
            try:
                for rows in read(path):
                    for line, fault in sender.send(rows):
                        print(f"{name}: line {line}: {fault.reason}: {fault}", file=sys.stderr)
                        refused += 1
            except (Fatal, Transient, KeyboardInterrupt):
                if sender.sent:  # sending them again would teach them twice
                    done = f"up to line {sender.line} of" if sender.line else "all before"
                    log.warning(f"Kafka has confirmed {sender.sent:,} rows: {done} {name}.")
                raise
    if not sender.sent:
        raise Fatal("No row could be sent." if refused else "The input has no rows.")
    if key and sender.keyless:
        log.warning(f"{sender.keyless:,} rows have no {key!r}, and went without a key.")
    if config.events.timed:
        for warning in sender.timestamps.warnings():
            log.warning(warning)
    left = f"; {refused:,} could not be sent" if refused else ""
    log.info(f"Sent {counted(sender.sent, 'row')} to {topic}{left}.")


def _chosen(topic: str | None, inputs: list[str]) -> str:
    if topic is not None and topic not in inputs:
        raise Fatal(f"{topic!r} is not among kafka.input_topics: {', '.join(inputs)}.")
    return topic or inputs[0]
