"""What can befall the brokers and the way to them. Some of these return seconds, to be reported."""

import signal
import time
from contextlib import closing

import numpy as np
from kafka.protocol.admin import AlterClientQuotasRequest

from streamnb.config import load_config
from streamnb.kafka.connect import connect
from streamnb.service import topics
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.tenants.frozen import Frozen
from tests.broker.settings import quick_settings
from tests.faults.topic_faults import configure
from tests.harness import QUICK


def cut_connections(request, rig):
    """Either the client's own retry mends it, or the outcome stays unknown past every timeout."""
    outage = rig.random.choice([0, QUICK["request.timeout.ms"] / 1000 + 1])
    rig.stage.proxy.cut(request, delivered=rig.random.random() < 0.6, seconds=outage)
    rig.wait_for(rig.stage.proxy.has_cut.is_set, f"a {request} request")


def restart_broker(rig):
    cluster = rig.stage.cluster
    rig.random.choice([cluster.stop, cluster.kill])()
    _start_once_missed(cluster)


def _start_once_missed(cluster):
    """A broker that is back before its controller has fenced it can drop transaction markers."""
    time.sleep(quick_settings(1)["broker.session.timeout.ms"] / 1000 + 1)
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


def _limit_producers(rig, rate):
    """Those with streamnb's client id. None lifts the quota."""
    change = "producer_byte_rate", float(rate or 0), rate is None
    request = AlterClientQuotasRequest(entries=[([("client-id", "streamnb")], [change])])
    with rig.outside.admin() as admin:
        [answer] = admin._manager.run(admin._manager.send, request).entries
    assert not answer.error_code, answer


def _checkpoint(rig, size):
    """Write one as a worker would, padded to this size. Then a worker has to start from it."""
    rig.check()
    rig.stop()
    snapshot = rig.service.snapshot("a")
    key, part = next(iter(snapshot.parts.items()))
    padding = np.frombuffer(rig.random.randbytes(size), np.uint8)
    snapshot.parts[key] = Frozen(part.state() | {"padding": padding}, part.summary)
    config = load_config(rig.service.write_config())
    with closing(connect(config)) as client:
        connection = Connection(client, topics.prepare(client, config))
        checkpoints.write(connection, snapshot)
        assert checkpoints.newest(connection).id == snapshot.id
    rig.wipe("a")


def throttle_checkpoint(rig):
    """It takes several times as long as any timeout."""
    with rig.load.held():
        _limit_producers(rig, 250_000)
        _checkpoint(rig, 7_000_000)
        _limit_producers(rig, None)


def shrink_records(rig):
    with rig.load.held():
        configure(rig, f"{rig.name}-checkpoints", {"max.message.bytes": "8000"})
        _checkpoint(rig, 100_000)


def stop_without_broker(rig):
    """The broker is dead, or worse, silent. Returns how long SIGTERM took."""
    cluster, silent = rig.stage.cluster, rig.random.random() < 0.5
    cluster.signal(signal.SIGSTOP if silent else signal.SIGKILL)
    time.sleep(rig.random.uniform(0, 1))
    began = time.monotonic()
    rig.stop(rig.anyone())
    seconds = time.monotonic() - began
    cluster.signal(signal.SIGCONT) if silent else _start_once_missed(cluster)
    return seconds


def take_over(rig):
    """Returns the time from a kill, with a transaction open, to predictions in every partition."""
    rig.set_trap(rig.random.choice(["records stored", "offsets sent"]), "SIGKILL")
    name, began = rig.caught(), time.monotonic()
    rig.kill(name)
    rig.progress()
    rig.keys("predictions")  # which waits for the dead worker's transaction to be aborted
    return time.monotonic() - began
