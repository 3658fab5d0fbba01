import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config
from streamnb.display import visible

_COLOURS = {"ok": "green", "note": "yellow", "FAILED": "red"}


def check(config_path: ConfigPath = DEFAULT_CONFIG) -> None:
    """Try the config, the state folder, the connection and the topics, writing no record."""
    config, failed = read_config(config_path), False
    from streamnb.operations.checks import Checks

    for subject, grade, text in Checks(config).findings():
        mark = typer.style(f"{grade:<6}", fg=_COLOURS[grade])
        typer.echo(f"{mark}  {subject:<10}  {visible(text)}")
        failed |= grade == "FAILED"
    if failed:
        raise typer.Exit(1)
