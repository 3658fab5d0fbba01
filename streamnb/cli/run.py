import logging
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.options import (
    DEFAULT_CONFIG,
    STDIN,
    Columns,
    ConfigPath,
    Encoding,
    Files,
    Fresh,
    read_all,
    read_config,
)
from streamnb.cli.tally import Tally, warn_if_learned_twice
from streamnb.display import counted
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.state.session import Session

log = logging.getLogger(__name__)


def run(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    learn: Annotated[
        bool, typer.Option(help="With --no-learn, score all and change nothing.")
    ] = True,
    fresh: Fresh = False,
) -> None:
    """Learn from files and print predictions, without a broker."""
    from streamnb.cli.interrupts import Interrupts
    from streamnb.pipeline.offline import Offline
    from streamnb.pipeline.router import Router
    from streamnb.state.session import learning, restored
    from streamnb.state.store import Store
    from streamnb.warm_up import warm_up

    config = read_config(config_path)
    store, tally = Store(config.state_dir), Tally()
    batches = read_all(files, config, columns, encoding)
    # A file can be read again, so it counts whole or not at all. A stream cannot.
    streaming = learn and files == [STDIN]
    opened = learning(config, store, fresh) if learn else nullcontext()
    with opened as session, Interrupts(graceful=streaming) as interrupts:
        if session is None:
            offline = Offline(
                Router(config, learn=False) if fresh else restored(config, store, False)[0]
            )
        else:
            offline = session.offline
        if streaming:
            interrupts.repeat(partial(_save, session, tally), config.state.snapshot_every)
        try:
            warm_up(config)
            for name, rows in interrupts.between(batches):
                predictions, dead_letters, usable = offline.process(rows.events, rows.lines, name)
                sys.stdout.buffer.write(b"\n".join([*predictions, b""]))
                sys.stdout.buffer.flush()
                tally.add(len(rows.lines), usable, dead_letters, len(predictions))
        except KeyboardInterrupt:
            log.warning("Interrupted. The state is as it was.")
            raise
        except (Fatal, OSError) as error:
            if streaming:
                _save(session, tally)
            if isinstance(error, Fatal):
                raise
            kept = " Nothing was saved." if learn and not streaming else ""
            raise Fatal(f"The run was cut short: {error.strerror}.{kept}") from None
        tally.check(offline)
        offline.changed |= fresh
        if saved := _save(session, tally):
            log.info("Saved %s", saved)
        waiting = offline.join.count_waiting() if offline.join else 0
    tally.summarise(offline, predicts=True)
    if session:
        warn_if_learned_twice(session.learned_before)
    if waiting:
        log.warning(
            "No event has come yet for %s. A label reaches only the events that `run` has read, "
            "and no row that `train` has learned.",
            counted(waiting, "label"),
        )
    if learn and not config.events.timed and any(target.waits for target in offline.router.targets):
        log.warning("Without events.time, no window ends, so no row with an id was learned.")


def _save(session: "Session | None", tally: Tally) -> Path | None:
    if session is None or not session.offline.changed:
        return None
    path = session.save()
    tally.add(0, 0, session.offline.dead_letters())
    return path
