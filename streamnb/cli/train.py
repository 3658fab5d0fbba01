import logging
from contextlib import closing

from streamnb.cli.options import (
    DEFAULT_CONFIG,
    Columns,
    ConfigPath,
    Encoding,
    Files,
    Fresh,
    read_all,
    read_config,
)
from streamnb.cli.tally import Tally
from streamnb.errors import Fatal

log = logging.getLogger(__name__)


def train(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    fresh: Fresh = False,
) -> None:
    """Learn the labelled rows of files in a random order, and save a snapshot."""
    from streamnb.pipeline.shuffle import Shuffle
    from streamnb.state.session import learning
    from streamnb.state.store import Store

    config, tally, learned = read_config(config_path), Tally(), 0
    with learning(config, Store(config.state_dir), fresh) as session:
        engine = session.offline.engine
        with closing(Shuffle(engine)) as shuffle:
            for name, rows in read_all(files, config, columns, encoding):
                dead_letters = shuffle.add(rows.events, rows.lines, name)
                tally.add(len(rows.lines), len(rows.lines) - len(dead_letters), dead_letters)
            tally.require_usable()
            for outcome, dead_letters in shuffle.outcomes():
                tally.add(0, 0, dead_letters)
                learned += len(outcome.judged.rows)
        if not learned:
            label = config.events.label
            raise Fatal(f"No usable row has a label in the field {label!r} (events.label).")
        log.info("Saved %s", session.save())
    tally.summarise(engine, predicts=False)
