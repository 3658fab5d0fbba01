import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, Columns, ConfigPath, Encoding, Files, column_names
from streamnb.config import load_config
from streamnb.errors import Fatal
from streamnb.files import Rows, read_file

if TYPE_CHECKING:
    from streamnb.offline import Offline
    from streamnb.state.store import Store

log = logging.getLogger(__name__)
_STDIN = Path("-")


def run(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    learn: Annotated[
        bool, typer.Option(help="With --no-learn, score all and change nothing.")
    ] = True,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from an empty model.")] = False,
) -> None:
    """Learn from files and print predictions, without a broker."""
    from streamnb.cli.interrupts import Interrupts
    from streamnb.engine import BATCH_ROWS, Engine
    from streamnb.offline import Offline, learning, restored
    from streamnb.state.store import Store

    config, names = load_config(config_path), column_names(columns)
    store, tally = Store(config.state_dir), Counter[str]()

    def batches() -> Iterator[tuple[Path, Rows]]:
        for path in files:
            for rows in read_file(path, config, columns=names, encoding=encoding, size=BATCH_ROWS):
                yield path, rows

    def frozen() -> Offline:
        return Offline(Engine(config, None if fresh else restored(config, store)[0].model, False))

    # A file can be read again, so it counts whole or not at all. A stream cannot.
    streaming = learn and files == [_STDIN]
    opened = learning(config, store, fresh) if learn else nullcontext(frozen())
    with opened as offline, Interrupts(graceful=streaming) as interrupts:
        if streaming:
            interrupts.repeat(partial(_save, offline, store), config.state.snapshot_every)
        try:
            for path, rows in interrupts.between(batches()):
                _print(offline, path, rows, tally)
        except (Fatal, BrokenPipeError):
            if streaming:
                _save(offline, store)
            raise
        if not tally["usable"]:
            raise Fatal("No row was usable." if tally["rows"] else "The input has no rows.")
        if offline.unsaved or (learn and fresh):
            log.info("Saved %s", offline.save(store))
    log.info(
        f"Read {tally['rows']:,} rows: {tally['predictions']:,} predictions, "
        f"{tally['dead letters']:,} dead letters. "
        f"The model holds {offline.engine.model.bayes.examples:,} examples."
    )


def _save(offline: "Offline", store: "Store") -> None:
    if offline.unsaved:
        offline.save(store)


def _print(offline: "Offline", path: Path, rows: Rows, tally: Counter[str]) -> None:
    from streamnb.offline import Unmatched

    name = "stdin" if path == _STDIN else str(path)
    predictions, dead_letters, usable = offline.process(rows.events, rows.lines, name)
    sys.stdout.buffer.write(b"\n".join([*predictions, b""]))
    sys.stdout.buffer.flush()
    for line, fault in dead_letters:
        file = fault.file if isinstance(fault, Unmatched) else name
        print(f"{file}: line {line}: {fault.reason}: {fault.message}", file=sys.stderr)
    tally.update(rows=len(rows.lines), usable=usable, predictions=len(predictions))
    tally["dead letters"] += len(dead_letters)
