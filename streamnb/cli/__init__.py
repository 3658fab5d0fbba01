"""The `streamnb` command: one thin file for each subcommand."""

import gc
import io
import logging
import os
import sqlite3
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from streamnb import logs
from streamnb.cli import (
    api,
    check,
    demo,
    evaluate,
    forget,
    init,
    inspect,
    replay,
    restore,
    run,
    schema,
    send,
    serve,
    status,
    train,
    watch,
)
from streamnb.errors import Fatal, Transient

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (
    demo.demo,
    init.init,
    evaluate.evaluate,
    train.train,
    run.run,
    check.check,
    serve.serve,
    api.api,
    send.send,
    watch.watch,
    status.status,
    replay.replay,
    inspect.inspect,
    restore.restore,
    forget.forget,
    schema.schema,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"streamnb {version('streamnb')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """An online naive Bayes classifier that runs as a Kafka service."""


def main() -> None:
    # Nothing here multiplies matrices, and a pool of idle threads costs start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the letters of a label
        sys.stdout.reconfigure(errors="backslashreplace")
    logs.configure()
    try:
        with logs.last_word():
            app(prog_name="streamnb")
    except (Fatal, Transient, OSError, sqlite3.DatabaseError) as error:
        logging.getLogger(__name__).error("%s", error)
        sys.exit(1)
    finally:
        gc.freeze()  # a last search of numba's objects for cycles would take a fifth of a short run
