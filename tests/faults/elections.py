"""Unclean leader elections: a replica that lacks acknowledged records becomes the leader."""

from tests.faults.topic_faults import refusals


def _elect_stale_replica(rig, suffix, before_the_election):
    """With the load held. The stage keeps the topic on brokers 0 and 1, and 0 is left down."""
    cluster = rig.stage.cluster

    def partitions():
        return rig.outside.metadata().topics[f"{rig.name}-{suffix}"].partitions.values()

    rig.wait_for(lambda: all(len(p.isrs) == 2 for p in partitions()), "both replicas")
    rig.check()
    cluster.stop(1)
    rig.load.send(rig.traffic.some(100))
    rig.check()
    before_the_election()
    cluster.kill(0)
    cluster.start(1)
    rig.wait_for(lambda: all(p.leader == 1 for p in partitions()), "the election", all_run=False)
    rig.outside.forget_producers()


def rewrite_input(workers, rig):
    """New events take the offsets of lost ones, which the workers have read already."""

    def freeze():
        for worker in rig.workers.values():
            worker.freeze()

    with rig.load.held():
        _elect_stale_replica(rig, "events", rig.stop if workers == "stopped" else freeze)
        rig.load.send(rig.traffic.some(150))
        for worker in rig.workers.values():
            worker.thaw()
        rig.stage.cluster.start(0)
    rig.heal()
    rig.check()
    assert any("has lost offsets" in process.log for process in rig.service.processes)


def cut_model_log(rig):
    """The workers must stop, and a snapshot brings all back."""
    good = rig.service.folder / f"{rig.name}.snapshot"

    def keep_snapshot():
        good.write_bytes(b"".join(rig.service.snapshot("a").encode()))

    with rig.load.held():
        _elect_stale_replica(rig, "model", keep_snapshot)
        refusals(rig, "streamnb restore")
        rig.stage.cluster.start(0)
        restore = rig.service.launch("restore", good, worker="operator")
        assert restore.wait() == 0, restore.log
