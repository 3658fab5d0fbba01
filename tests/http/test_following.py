import json
import threading
from contextlib import contextmanager

import pytest

from streamnb import Classifier
from streamnb.errors import Fatal, Transient
from streamnb.http import follower
from streamnb.http.predictor import Predictor
from streamnb.pipeline.engine import Engine
from streamnb.service import topics
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints, rollback
from streamnb.service.service import Service
from streamnb.service.status import Status
from streamnb.state.store import Store
from tests.harness.process import Process
from tests.http.support import FEATURES, QUESTIONS, TICKETS, ask, port_of, unsourced
from tests.kafka.memory import MemoryBroker
from tests.monitoring.running import get, until
from tests.support import config_of, encoded, write_config

SECTIONS = {"model": {"half_life": 100}, "output": {"explain": 2, "target_precision": 0.9}}


class Group:
    """One worker on a broker in memory, and an API beside it."""

    def __init__(self, folder):
        self.broker, self.folder, self.clients = MemoryBroker(), folder, []
        self.config = self.config_with(FEATURES)
        self.predictor, self.status = Predictor(self.config), Status()
        self.failure = None

    def config_with(self, features):
        return config_of(
            features, kafka={"partitions": 1}, state={"dir": str(self.folder)}, **SECTIONS
        )

    def start(self, features=FEATURES):
        config = self.config_with(features)
        self.client = self.broker.connect(config)
        with Store(config.state_dir).locked():
            self.worker = Service(config, Status(), threading.Event()).start_worker(self.client)
        self.connection = Connection(self.client, topics.prepare(self.client, config))

    def send(self, events):
        self.broker.produce("test-events", list(map(encoded, events)))
        for _ in range(4):
            self.worker.step()

    def published(self, questions=QUESTIONS):
        self.send(questions)
        records = self.broker.records("test-predictions")[-len(questions) :]
        return unsourced(json.loads(record.value) for record in records)

    def answers(self, questions=QUESTIONS):
        return json.loads(self.predictor.answer(encoded(questions))[0])

    def connect(self, config):
        """The API's client can read, and do nothing else."""
        if self.failure:
            raise self.failure
        client = self.broker.connect(config)
        client.create = client.append = client.member = client.transactor = None
        client.delete_before = client.committed = None
        self.clients.append(client)
        return client

    @contextmanager
    def following(self):
        stop = threading.Event()
        run = follower.Follower(self.config, self.predictor, self.status, stop).run
        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def await_examples(self, count):
        until(lambda: self.status.ready and self.predictor.examples == count, 20)


@pytest.fixture
def group(tmp_path, monkeypatch):
    group = Group(tmp_path)
    monkeypatch.setattr(follower, "connect", group.connect)
    monkeypatch.setattr(follower, "_LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(follower, "_FIRST_PAUSE", 0.01)
    return group


def test_it_waits_for_a_worker_then_gives_what_that_publishes(group):
    with group.following():
        until(lambda: len(group.clients) > 1)
        assert not group.predictor.ready
        group.start()
        for start in range(0, 240, 80):
            group.send(TICKETS[start : start + 80])
            group.await_examples(start + 80)
            assert group.answers() == group.published()


def test_a_lesson_that_is_being_learned_is_neither_seen_nor_waited_for(group, monkeypatch):
    group.start()
    group.send(TICKETS[:100])
    before, teach = group.published(), Engine.teach
    inside, go_on = threading.Event(), threading.Event()

    def teach_and_wait(*arguments):
        teach(*arguments)
        inside.set()
        go_on.wait(20)

    with group.following():
        group.await_examples(100)
        monkeypatch.setattr(Engine, "teach", teach_and_wait)
        group.send(TICKETS[100:])
        assert inside.wait(20)
        during = group.answers()
        go_on.set()
        group.await_examples(240)
        assert during == before != group.answers()


@pytest.mark.parametrize("failure", [Transient("No broker answers."), Fatal("Access is denied.")])
def test_it_answers_through_an_outage_in_which_the_log_is_trimmed(group, failure):
    group.start()
    group.send(TICKETS[:100])
    before = group.published()
    with group.following():
        group.await_examples(100)
        group.failure = failure
        group.clients[-1].crash()
        until(lambda: not group.status.ready)
        group.send(TICKETS[100:])
        checkpoints.write(group.connection, group.worker.replica.snapshot())
        group.worker.replica.catch_up()
        checkpoints.trim(group.connection, group.worker.replica.ledger.checkpoints.newest)
        assert group.answers() == before
        group.failure = None
        group.await_examples(240)
        assert group.answers() == group.published()


def test_before_it_has_a_model_a_fatal_error_stops_it(group):
    group.failure = Fatal("Access is denied.")
    with pytest.raises(Fatal, match="denied"):
        follower.Follower(group.config, group.predictor, group.status, threading.Event()).run()


def test_it_follows_a_reset_and_keeps_its_model_while_the_log_is_lost(group):
    group.start()
    group.send(TICKETS[:100])
    snapshot, before = group.worker.replica.snapshot(), group.published()
    group.send(TICKETS[100:])
    stored = b"".join(snapshot.encode())
    with group.following():
        group.await_examples(240)
        rollback.restore(group.connection, snapshot.decode(stored))
        group.await_examples(100)
        assert group.answers() == before
        group.broker.delete("test-model")
        anew = Connection(group.client, topics.prepare(group.client, group.config))
        until(lambda: len(group.clients) > 2)
        assert (group.status.ready, group.answers()) == (False, before)
        rollback.restore(anew, group.worker.replica.snapshot())
        group.await_examples(240)


def test_it_reads_the_features_that_the_workers_have_moved_on_to(group):
    group.start()
    group.send(TICKETS[:100])
    with group.following():
        group.client.close()
        group.start({"body": "text", "new_device": "binary"})
        group.send(TICKETS[100:])
        group.await_examples(240)
        assert group.answers() == group.published()


def test_a_workers_snapshot_remembers_the_names_of_the_fields(group):
    group.start()
    assert group.worker.replica.snapshot().settings.events == group.config.events


def test_the_command_answers_from_a_snapshot_with_no_broker(tmp_path):
    model = Classifier(FEATURES)
    model.learn(TICKETS)
    model.save(tmp_path / "model")
    config = write_config(tmp_path, FEATURES, api={"listen": "127.0.0.1:0"})
    process = Process(["api", "-c", config, "--snapshot", tmp_path / "model"], tmp_path / "log")
    try:
        port = port_of(process)
        until(lambda: get(port, "/readyz")[0] == 200)
        assert ask(port, QUESTIONS[0])[1]["log_scores"] == model.predict(QUESTIONS[0]).log_scores
        process.stop()
    finally:
        process.kill()
