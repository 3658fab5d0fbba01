import json
from pathlib import Path
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, AsJson, ConfigPath, read_config

Chosen = Annotated[
    Path | None,
    typer.Argument(help="A snapshot or a state folder. By default, the config's state folder."),
]


def inspect(
    snapshot: Chosen = None, config_path: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Show what the newest snapshot holds, and how well the model does."""
    from rich.console import Console
    from rich.text import Text

    from streamnb.cli.summary import rendered
    from streamnb.state.find import find_snapshot, newest_in
    from streamnb.tools.summary import summarise

    found = find_snapshot(snapshot) if snapshot else newest_in(read_config(config_path).state_dir)
    summary = summarise(*found)
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    console = Console(highlight=False)
    for part in rendered(summary):
        console.print(part, soft_wrap=isinstance(part, Text))  # a path stays whole, to be copied
