import logging
from collections.abc import Iterator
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
from streamnb.cli.tally import Tally, warn_if_learned_twice
from streamnb.errors import Fatal

log = logging.getLogger(__name__)


def train(
    files: Files,
    config_path: ConfigPath = DEFAULT_CONFIG,
    columns: Columns = None,
    encoding: Encoding = None,
    fresh: Fresh = False,
) -> None:
    """Learn the labelled rows of files and save a snapshot."""
    from streamnb.pipeline.offline import DeadLetter, Offline
    from streamnb.pipeline.ordering import Ordering
    from streamnb.state.session import learning
    from streamnb.state.store import Store
    from streamnb.warm_up import warm_up

    config, tally, learned = read_config(config_path), Tally(), 0

    def dead_letters(offline: Offline, ordering: Ordering) -> Iterator[DeadLetter]:
        nonlocal learned
        for routed in offline.all_outcomes(ordering.batches()):
            tally.add(0, -len(routed.events.faults), [])
            learned += routed.judged
            yield from offline.dead_letters()
        yield from offline.dead_letters()

    with learning(config, Store(config.state_dir), fresh) as session:
        offline = Offline(session.offline.router)  # with a join of its own, which is not saved
        offline.examples = session.offline.examples
        with closing(offline), closing(Ordering.for_training(config)) as ordering:
            for name, rows in read_all(files, config, columns, encoding):
                ordering.add(rows.events, rows.lines, name)
                tally.add(len(rows.lines), len(rows.lines), [])
            warm_up(config)
            tally.add_unordered(dead_letters(offline, ordering))
        tally.check(offline)
        if not learned:
            label = " or ".join(map(repr, config.events.targets))
            raise Fatal(f"No usable event has a label in the field {label} (events.label).")
        log.info("Saved %s", session.save())
    tally.summarise(offline, predicts=False)
    warn_if_learned_twice(session.learned_before)
