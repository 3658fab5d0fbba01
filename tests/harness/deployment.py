"""A service under a name of its own: its config, its workers, its input and its output."""

import signal
import time
import uuid
from contextlib import closing, suppress

from streamnb.config import load_config
from streamnb.kafka.connect import connect
from streamnb.service import topics
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.replica import Replica
from streamnb.state.store import Store
from tests.harness.outside import Outside
from tests.harness.process import Process
from tests.support import encoded, toml_of

CLIENTS = ("kafka-python", "librdkafka")
QUICK = {
    "session.timeout.ms": 2000,
    "heartbeat.interval.ms": 100,
    "transaction.timeout.ms": 4000,
    "request.timeout.ms": 4000,
    "metadata.max.age.ms": 1000,
}


def _merged(table, changes):
    """Tables are merged, and None removes a key."""
    merged = dict(table)
    for key, value in changes.items():
        merged[key] = _merged(table.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in merged.items() if value is not None}


class Deployment:
    """`with` kills what is still running, and adds the workers' logs to any failure.

    `sections` are those of the config file, here and in each method that starts a process.
    """

    def __init__(self, address, folder, features, client=CLIENTS[0], partitions=1, **sections):
        self.folder, self.name = folder, f"test-{uuid.uuid4().hex[:10]}"
        kafka = {"bootstrap_servers": address, "client": client, "partitions": partitions}
        base = {"name": self.name, "features": features, "kafka": kafka | {"properties": QUICK}}
        self.settings = _merged(base, sections)
        self.processes: list[Process] = []
        patient = {"properties": {"request.timeout.ms": 30_000}}
        self.config = load_config(self.write_config(kafka=patient))
        """For the test's own connections, which nothing would retry."""
        self.input = self.config.kafka.input_topics[0]
        self.outside = Outside(address, self.name)
        self._created = False

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if error:
            for process in self.processes:
                process.signal(signal.SIGUSR1)  # which logs where it stands
            time.sleep(0.5)
        for process in self.processes:
            process.kill()
        self.outside.close()
        for process in self.processes[-8:] if error else ():
            ending = "\n".join(process.log.splitlines()[-40:])
            error.add_note(f"--- {process.log_path.name}, exit code {process.code}\n{ending}")

    def write_config(self, worker="a", **sections):
        path = self.folder / f"{self.name}-{worker}.toml"
        state = {"state": {"dir": str(self.state_dir(worker))}}
        path.write_text(toml_of(_merged(_merged(self.settings, state), sections)))
        return path

    def state_dir(self, worker="a"):
        return self.folder / f"{self.name}-{worker}"

    def create_topics(self):
        """As the service would. `send` calls this, so that input can precede the first worker."""
        with closing(connect(self.config)) as client:
            client.create(topics.wanted(self.config))
        self._created = True

    def launch(self, *arguments, worker="a", env=None, prelude=None, **sections):
        """Any subcommand, with a worker's config and state folder."""
        log = self.folder / f"{self.name}-{len(self.processes)}-{worker}.log"
        config = self.write_config(worker, **sections)
        self.processes.append(Process([*arguments, "-c", config], log, env, prelude))
        return self.processes[-1]

    def start(self, worker="a", *options, ready=True, **sections):
        """`streamnb serve`. If `ready`, wait until it has joined the group."""
        process = self.launch("serve", *options, worker=worker, **sections)
        if ready:
            self.wait_for_log(process, "info: Reading ")
        return process

    def wait_for_log(self, process, text, count=1):
        def said():
            code, enough = process.code, process.log.count(text) >= count
            assert enough or code is None, f"exited with code {code} before it said {text!r}"
            return enough

        self.wait_for(said, f"{text!r} in {process.log_path.name}")

    def wait_for(self, condition, what="a condition", seconds=60):
        """The first value of `condition()` that is true."""
        deadline, pause = time.monotonic() + seconds, 0.01
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
            time.sleep(pause := min(1.3 * pause, 0.1))
        return value

    def send(self, values, topic=None, codec="none", **parts):
        """Values are bytes, None, or anything for JSON. Returns each one's partition and offset.

        `parts` are `partition`, `key`, `timestamp` (in milliseconds) and `headers` (a dict or a
        tuple of pairs): each either one for all records, or a list with one for each.
        """
        if not self._created:
            self.create_topics()
        producer, stored = self.outside.producer(**{"compression.type": codec}), {}
        for row, value in enumerate(values):
            own = {name: p[row] if isinstance(p, list) else p for name, p in parts.items()}
            own = {n: list(p) if type(p) is tuple else p for n, p in own.items() if p is not None}
            own["on_delivery"] = lambda *report, row=row: stored.update({row: report})
            while True:
                with suppress(BufferError):
                    producer.produce(topic or self.input, encoded(value), **own)
                    break
                producer.poll(0.05)
        assert producer.flush(60) == 0, "the input could not be sent"
        assert not (errors := [error for error, _ in stored.values() if error]), errors[0]
        return [(stored[row][1].partition(), stored[row][1].offset()) for row in sorted(stored)]

    def drained(self):
        """Whether the group has committed the end of the input, and of the join."""
        join = [f"{self.name}-join"] if self.config.labels.window else []
        for topic in self.config.kafka.input_topics + join:
            committed, spans = self.outside.committed(topic), self.outside.spans(topic)
            if not spans or len(spans) != len(committed):
                return False
            if any(max(at, start) < end for at, (start, end) in zip(committed, spans, strict=True)):
                return False
        return True

    def drain(self, seconds=60):
        def drained():
            running = any(process.code is None for process in self.processes)
            done = self.drained()
            assert done or running, "every worker has exited"
            return done

        self.wait_for(drained, "the input to be consumed", seconds)

    def predictions(self):
        return [record.json for record in self.outside.read(self.config.kafka.output_topic)]

    def dead_letters(self):
        return self.outside.read(self.config.kafka.dead_letter_topic)

    def model(self):
        return self.models().only

    def models(self):
        """The models that Kafka holds, as a worker with an empty disk would get them."""
        with closing(connect(self.config)) as client:
            link = Connection(client, topics.prepare(client, self.config))
            replica = Replica(link, checkpoints.newest(link))
            replica.catch_up()
            return replica.models

    def snapshot(self, worker="a"):
        """The newest whole snapshot in a worker's folder, or None."""
        found = Store(self.state_dir(worker)).newest()
        return found and found[1]
