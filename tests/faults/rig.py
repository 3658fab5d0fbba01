"""Workers under load, with the means to hurt them and to check the outcome."""

import random
import shutil
import time
from contextlib import ExitStack

from tests.faults import traps
from tests.faults.checker import exactly_once, same_counts
from tests.faults.load import Load
from tests.faults.topic_faults import create_fragile
from tests.faults.traffic import FEATURES, MODES, Traffic
from tests.harness import Deployment

_PATIENCE = 90


class Rig(ExitStack):
    """Between two faults, workers a and b are running."""

    def __init__(self, stage, folder, client, mode, seed):
        super().__init__()
        self.stage, self.client, self.random = stage, client, random.Random(seed)
        self.traffic = Traffic(seed, mode)
        sections = {
            "state": {"snapshot_every": "500ms", "checkpoint_every": "128KiB"},
            "kafka": {"properties": stage.properties or {}},
        }
        self.service = Deployment(
            stage.address, folder, FEATURES, client, 3, **sections, **MODES[mode]
        )
        self.outside, self.name = self.service.outside, self.service.name
        self.load = Load(self.service, self.traffic)
        self.workers = {}
        self.banked = []
        """The keys of predictions that were read before their topic was deleted."""
        self._traps = folder / f"{self.name}-traps"

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.service)
            self._traps.mkdir()
            for suffix, partitions in (self.stage.fragile or {}).items():
                create_fragile(self, suffix, partitions)
            self.service.create_topics()
            stack.enter_context(self.load)
            self.heal()
            self.push(stack.pop_all())
        return self

    def start(self, name, *options, ready=False, client=None):
        kafka = {"client": client or self.client}
        if self.stage.proxy:
            kafka["bootstrap_servers"] = self.stage.cluster.bootstrap
        launcher = traps.launcher(self._traps)
        self.workers[name] = self.service.start(
            name, *options, ready=ready, kafka=kafka, **launcher
        )
        return self.workers[name]

    def anyone(self):
        return self.random.choice(sorted(self.workers))

    def stop(self, *names):
        for name in names or list(self.workers):
            self.joined(name)  # before that, it may not have its signal handlers
            self.workers.pop(name).stop()

    def kill(self, *names):
        for name in names or list(self.workers):
            self.workers.pop(name).kill()

    def wipe(self, name):
        shutil.rmtree(self.service.state_dir(name))

    def set_trap(self, step, action):
        (self._traps / "unset").write_text(action)
        (self._traps / "unset").rename(self._traps / step)

    def caught(self):
        """The name of the worker that has run into the trap."""
        (mark,) = self.wait_for(lambda: list(self._traps.glob("caught *")), "the trap", False)
        (name,) = [n for n, w in self.workers.items() if mark.name == f"caught {w.pid}"]
        mark.unlink()
        return name

    def wait_for(self, condition, what, all_run=True):
        def holds():
            codes = {name: worker.code for name, worker in self.workers.items()}
            assert not all_run or set(codes.values()) <= {None}, f"a worker has exited: {codes}"
            return condition()

        return self.service.wait_for(holds, what, _PATIENCE)

    def joined(self, name):
        self.service.wait_for_log(self.workers[name], "info: Reading ")

    def progress(self):
        """Wait until the group has committed, in every partition, a record that is yet to come."""
        topic = self.service.input
        marks = [end for _, end in self.outside.spans(topic)]
        self.wait_for(
            lambda: all(map(int.__gt__, self.outside.committed(topic), marks)), "progress"
        )

    def heal(self):
        for name in {"a", "b"} - self.workers.keys():
            self.start(name)
        for name in self.workers:
            self.joined(name)
        self.progress()

    def suffer(self, kind):
        """One fault, the recovery and a check. Returns what the fault measured, if anything."""
        time.sleep(0.5)  # for labels and events to be pending
        seconds = kind.inflict(self)
        self.heal()
        self.check()
        return seconds

    def settle(self):
        """With the load held: end every window, and wait until all is consumed."""
        self.load.send(self.traffic.rest())
        self.wait_for(self.service.drained, "the input to be consumed")

    def check(self):
        """Windows end and snapshots are written a little after the input has been consumed."""
        with self.load.held():
            self.settle()
            deadline = time.monotonic() + 30
            while faults := self._faults():
                assert time.monotonic() < deadline, "\n".join(faults)
                self.load.send(self.traffic.heartbeat())
                time.sleep(0.5)
                self.wait_for(self.service.drained, "the input to be consumed")

    def finish(self):
        """Check, and again once nothing can change any more."""
        self.load.end()
        self.check()
        names = list(self.workers)
        self.stop()
        faults = self._faults(names)
        faults += same_counts("Kafka", self.service.models(), self.traffic.counts)
        faults += [p.log for p in self.service.processes if "Traceback" in p.log]
        assert not faults, "\n".join(faults)

    def keys(self, suffix):
        return [record.key for record in self.outside.read(f"{self.name}-{suffix}")]

    def _faults(self, names=()):
        traffic, faults = self.traffic, []
        for name in names or self.workers:
            if (snapshot := self.service.snapshot(name)) is None:
                return [f"{name} has no snapshot"]
            faults += same_counts(name, snapshot.models(), traffic.counts)
        faults += exactly_once("dead letters", self.keys("dead-letters"), traffic.dead)
        published = self.banked + self.keys("predictions")
        return faults + exactly_once("predictions", published, traffic.predicted)
