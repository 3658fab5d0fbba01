"""What can befall the brokers and the way to them. Some of these return seconds, to be reported."""

import signal
import time

from tests.harness import QUICK


def cut_connections(request, rig):
    """Either the client's own retry mends it, or the outcome stays unknown past every timeout."""
    outage = rig.random.choice([0, QUICK["request.timeout.ms"] / 1000 + 1])
    rig.stage.proxy.cut(request, delivered=rig.random.random() < 0.6, seconds=outage)
    rig.wait_for(rig.stage.proxy.has_cut.is_set, f"a {request} request")


def restart_broker(rig):
    cluster = rig.stage.cluster
    rig.random.choice([cluster.stop, cluster.kill])()
    cluster.start()


def kill_leader(rig):
    """That of the model log. The workers must go on while it is away."""
    leader = rig.outside.metadata().topics[f"{rig.name}-model"].partitions[0].leader
    rig.stage.cluster.kill(leader)
    rig.progress()
    rig.stage.cluster.start(leader)
    rig.wait_for(lambda: _replicated(rig.outside.metadata()), "the broker to catch up")


def _replicated(metadata):
    return all(len(p.isrs) == 3 for t in metadata.topics.values() for p in t.partitions.values())


def stop_without_broker(rig):
    """The broker is dead, or worse, silent. Returns how long SIGTERM took."""
    cluster, silent = rig.stage.cluster, rig.random.random() < 0.5
    cluster.signal(signal.SIGSTOP if silent else signal.SIGKILL)
    time.sleep(rig.random.uniform(0, 1))
    began = time.monotonic()
    rig.stop(rig.anyone())
    seconds = time.monotonic() - began
    cluster.signal(signal.SIGCONT) if silent else cluster.start()
    return seconds


def take_over(rig):
    """Returns the time from a kill, with a transaction open, to predictions in every partition."""
    rig.set_trap(rig.random.choice(["records stored", "offsets sent"]), "SIGKILL")
    name, began = rig.caught(), time.monotonic()
    rig.kill(name)
    rig.progress()
    rig.keys("predictions")  # which waits for the dead worker's transaction to be aborted
    return time.monotonic() - began
