"""What can befall a worker and its disk."""

import re
import time

from streamnb.state.store import Store
from tests.harness import CLIENTS, QUICK


def kill_at(step, rig):
    rig.set_trap(step, "SIGKILL")
    if step in ("taking over", "rebuilding"):
        rig.stop(rig.anyone())
    rig.kill(rig.caught())
    if rig.workers and rig.random.random() < 0.3:
        rig.progress()  # the other takes over, rather than the same one coming back


def kill_at_random(rig):
    time.sleep(rig.random.uniform(0, 0.5))
    rig.kill(*rig.random.choice(["a", "b", "ab"]))


def freeze_at(step, rig):
    """It is thawed once the group has evicted it. Its transaction may or may not have timed out."""
    rig.set_trap(step, "SIGSTOP")
    name = rig.caught()
    if rig.random.random() < 0.5:
        rig.progress()
    else:
        time.sleep(QUICK["session.timeout.ms"] / 1000 + 0.5)
    readings = rig.workers[name].log.count("info: Reading ")
    rig.workers[name].thaw()
    rig.service.wait_for_log(rig.workers[name], "info: Reading ", readings + 1)


def join_and_leave(rig):
    rig.start("c"), rig.start("d")
    rig.stop(rig.random.choice("ab"))
    rig.joined("c"), rig.joined("d")
    rig.progress()
    rig.stop("c", "d")


def overtake_a_restore(rig):
    """A worker with an empty disk stalls while the group changes and trims the log it needs."""
    log = f"{rig.name}-model"

    def start():
        return rig.outside.spans(log)[0][0]

    rig.wait_for(start, "a checkpoint")
    rig.stop("b")
    rig.wipe("b")
    rig.set_trap(rig.random.choice(["loading checkpoint", "checkpoint loaded"]), "SIGSTOP")
    rig.start("b")
    stalled, (_, end) = rig.caught(), rig.outside.spans(log)[0]
    rig.start("c")
    rig.wait_for(lambda: start() > end, "the log to be trimmed")
    rig.workers[stalled].thaw()
    rig.stop("c")


def roll_back(rig):
    """`restore` undoes a flood of bad labels, while predictions go on and workers come and go."""
    with rig.load.held():
        rig.check()
        good = rig.service.folder / f"{rig.name}.snapshot"
        good.write_bytes(b"".join(rig.service.snapshot("a").encode()))
        rig.load.send(rig.traffic.ghosts(100))
        rig.settle()
        rig.load.source = rig.traffic.unlabelled
    restore = rig.service.launch("restore", good, worker="operator")
    rig.start("c")
    rig.stop("b")
    assert restore.wait() == 0, restore.log
    rig.wipe("b")
    rig.stop("c")
    rig.load.source = rig.traffic.some


def switch_client(rig):
    """One by one, to the other client. For a while the group has both."""
    (rig.client,) = set(CLIENTS) - {rig.client}
    for name in "ab":
        rig.wait_for(Store(rig.service.state_dir(name)).paths, "a snapshot")
        rig.stop(name)
        rig.start(name, ready=True)
        rig.progress()
    (rig.client,) = set(CLIENTS) - {rig.client}
    rig.stop()


def wipe_disks(rig):
    names = rig.random.choice(["a", "b", "ab"])
    rig.kill(*names)
    for name in names:
        rig.wipe(name)


def fill_disk(rig):
    """Without a join, a worker goes on with no snapshots. With one, it needs its index."""
    rig.set_trap("learned", "fill the disk")
    name = rig.caught()
    worker = rig.workers[name]
    if rig.service.config.labels.window:
        del rig.workers[name]
        assert worker.wait() == 1
        rig.wait_for(lambda: "Free some space" in worker.log, "advice")
    else:
        rig.wait_for(lambda: "Cannot write a snapshot" in worker.log, "a warning")
        rig.progress()
        rig.stop(name)


def damage(path, how, chance):
    data = bytearray(path.read_bytes())
    place = chance.randrange(1, len(data))
    data[place] ^= 1 << chance.randrange(8)
    path.write_bytes(data[:place] if how == "cut" else data)


def damage_snapshots(rig):
    """The newest, or all."""
    store = Store(rig.service.state_dir(name := rig.anyone()))
    rig.wait_for(store.paths, "a snapshot")
    rig.kill(name)
    for path in store.paths()[: rig.random.choice([1, None])]:
        damage(path, rig.random.choice(["cut", "flip"]), rig.random)
    assert "Passing over the damaged snapshot" in rig.start(name, ready=True).log


def damage_index(rig):
    rig.stop()
    for path in rig.service.folder.glob(f"{rig.name}-[ab]/join/*.sqlite"):
        path.write_bytes(rig.random.choice([b"not a database" * 100, path.read_bytes()[:4096]]))


def flip_index_bit(rig):
    """In one copy of a pending event's id: that of its row, or the one by which it is found."""
    id = f"flip{rig.traffic.records}"
    with rig.load.held():
        event, label = rig.traffic.pair(id)
        rig.load.send([event])
        rig.wait_for(rig.service.drained, "the event to be held")
        rig.stop()
        for path in rig.service.folder.glob(f"{rig.name}-[ab]/join/*.sqlite"):
            data = bytearray(path.read_bytes())
            if places := [found.start() for found in re.finditer(id.encode(), data)]:
                data[rig.random.choice(places)] ^= 1
                path.write_bytes(data)
        rig.load.send([label])
