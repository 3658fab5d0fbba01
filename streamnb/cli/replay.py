from contextlib import closing
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config
from streamnb.display import counted, visible
from streamnb.errors import Reason, Transient

Reasons = Annotated[
    list[Reason] | None,
    typer.Option(
        "--reason", metavar="REASON", help="Only those with this reason. May be given again."
    ),
]


def replay(config_path: ConfigPath = DEFAULT_CONFIG, reasons: Reasons = None) -> None:
    """Send dead letters back to their input topic, whole. None is sent twice."""
    from streamnb.kafka.connect import connect
    from streamnb.operations import replaying

    config = read_config(config_path)
    with closing(connect(config)) as client:
        try:
            done = replaying.replay(client, config, reasons or ())
        except Transient as error:
            raise Transient(
                f"{str(error).rstrip('.')}. Unless another replay has taken over, run this again: "
                "it goes on where it stopped."
            ) from None
    counts = ", ".join(f"{count:,} {reason}" for reason, count in done.sent.most_common())
    print(
        visible(f"Sent back {counted(done.sent.total(), 'dead letter')}{counts and ': '}{counts}")
    )
    left = {
        "replayed before": done.earlier,
        "truncated; their headers say where the originals are": done.truncated,
        "not from this config's input topics": done.foreign,
    }
    for why, count in left.items():
        if count:
            print(f"Left {count:,}: {why}")
