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
from streamnb.display import counted, twins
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
        except KeyboardInterrupt:
            log.warning("Interrupted. The state is as it was.")
            raise
        except (Fatal, OSError) as error:
            if streaming:
                _save(offline, store)
            if isinstance(error, Fatal):
                raise
            kept = " Nothing was saved." if learn and not streaming else ""
            raise Fatal(f"The run was cut short: {error.strerror}.{kept}") from None
        if not tally["usable"]:
            raise Fatal("No row was usable." if tally["rows"] else "The input has no rows.")
        offline.unsaved |= learn and fresh
        if saved := _save(offline, store):
            log.info("Saved %s", saved)
    _summarise(offline, tally)


def _save(offline: "Offline", store: "Store") -> Path | None:
    try:
        return offline.save(store) if offline.unsaved else None
    except OSError as error:
        problem = f"Cannot save a snapshot in {store.folder}: {error.strerror}."
        raise Fatal(f"{problem} The state is as it was.") from None


def _summarise(offline: "Offline", tally: Counter[str]) -> None:
    config, bayes = offline.engine.config, offline.engine.model.bayes
    log.info(
        f"Read {counted(tally['rows'], 'row')}: {counted(tally['predictions'], 'prediction')}, "
        f"{counted(tally['dead letters'], 'dead letter')}. "
        f"The model holds {counted(bayes.examples, 'example')}."
    )
    for warning in twins(bayes.classes.weights(1.0)):
        log.warning("%s", warning)
    if offline.engine.learn and config.events.time is None:
        if isinstance(config.model.half_life, str):
            log.warning("Without events.time, no time passes in a file, so nothing was forgotten.")
        if config.labels.default is not None:
            log.warning("Without events.time, no window ends, so no row with an id was learned.")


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
