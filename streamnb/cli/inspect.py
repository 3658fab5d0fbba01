import json
from pathlib import Path
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, AsJson, ConfigPath, Tenant, read_config
from streamnb.errors import Fatal

Chosen = Annotated[
    Path | None,
    typer.Argument(help="A snapshot or a state folder. By default, the config's state folder."),
]
Group = Annotated[
    bool, typer.Option("--group", help="Read the group's current model from Kafka instead.")
]
Save = Annotated[
    Path | None, typer.Option(help="Also write the model to this new file, as for `restore`.")
]


def inspect(
    snapshot: Chosen = None,
    config_path: ConfigPath = DEFAULT_CONFIG,
    group: Group = False,
    tenant: Tenant = None,
    save: Save = None,
    as_json: AsJson = False,
) -> None:
    """Show what the newest snapshot or the running group has learned, and how well it does."""
    from rich.console import Console
    from rich.text import Text

    from streamnb.cli.summary import rendered
    from streamnb.operations.group import group_snapshot
    from streamnb.operations.summary import summarise
    from streamnb.state.find import find_snapshot, newest_in
    from streamnb.state.store import save_as

    if group and snapshot:
        raise Fatal("Name a snapshot or give --group, but not both.")
    if save and save.exists():
        raise Fatal(f"{save} exists already. Give --save a new name.")
    if group:
        path, found = save, group_snapshot(read_config(config_path))
    elif snapshot:
        path, found = find_snapshot(snapshot)
    else:
        path, found = newest_in(read_config(config_path).state_dir)
    if save:
        save_as(save, found)
    summary = summarise(path, found, tenant)
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    console = Console(highlight=False)
    for part in rendered(summary):
        console.print(part, soft_wrap=isinstance(part, Text))  # a path stays whole, to be copied
