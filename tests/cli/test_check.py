import shutil
import uuid

import pytest

from streamnb.config import load_config
from streamnb.kafka.client import NewTopic, Offset
from streamnb.service.topics import prepare, wanted
from streamnb.state.ledger import Ledger, LogPosition
from streamnb.state.store import Store
from tests.broker import free_port
from tests.kafka.bench import LIMIT, Bench
from tests.support import Stream, write_config

FEATURES = {"body": "text"}


def failures(out):
    return [" ".join(line.split()[1:]) for line in out.splitlines() if line.startswith("FAILED")]


def save(config, features=FEATURES, ledger=None):
    stream, store = Stream(features), Store(load_config(config).state_dir)
    stream.feed([{"body": "x", "label": "a"}])
    with store.locked():
        store.save(stream.snapshot(ledger))


@pytest.fixture
def bench(kafka):
    with Bench(kafka, "kafka-python") as bench:
        yield bench


@pytest.fixture
def config(bench, tmp_path):
    kafka = {"bootstrap_servers": bench.address, "partitions": 1}
    return write_config(tmp_path, FEATURES, bench.group, kafka=kafka)


@pytest.mark.kafka
def test_a_new_service_passes_and_nothing_is_made(command, bench, config, tmp_path):
    code, out, _ = command("check", "-c", config)
    assert (code, failures(out)) == (0, [])
    assert f"will create {bench.group}-events" in out
    assert bench.client.describe([topic.name for topic in wanted(load_config(config))]) == {}
    assert bench.group not in str(bench.admin.list_groups())
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.kafka
def test_a_service_that_has_run(command, bench, config):
    topics = prepare(bench.client, load_config(config))
    save(config, ledger=Ledger(LogPosition(topics.cluster, topics.log_id)))
    with Store(load_config(config).state_dir).locked():
        code, out, _ = command("check", "-c", config)
    assert (code, failures(out)) == (0, [])
    assert "holds 1 example" in out and "fits the config and the state folder" in out


@pytest.mark.kafka
def test_every_fault_is_listed(command, bench, config):
    bench.client.create([NewTopic(f"{bench.group}-checkpoints", 1, 1)])
    save(config, {"body": "category"}, Ledger(LogPosition("another cluster", "another log")))
    code, out, _ = command("check", "-c", config)
    snapshot, topic, log = failures(out)
    assert code == 1
    assert "'body' was learned with type = 'category'" in snapshot
    assert "retention.ms=" in topic
    assert "streamnb restore" in log


@pytest.mark.kafka
@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
@pytest.mark.parametrize(
    ("name", "value"), [("session.timeout.ms", 400), ("transaction.timeout.ms", 1_000_000)]
)
def test_a_timeout_beyond_the_brokers_limits(command, bench, tmp_path, client, name, value):
    kafka = {"bootstrap_servers": bench.address, "client": client, "properties": {name: value}}
    code, out, _ = command(
        "check", "-c", write_config(tmp_path, FEATURES, bench.group, kafka=kafka)
    )
    (timeout,) = failures(out)
    assert code == 1 and name in timeout


@pytest.mark.kafka
def test_running_workers_are_not_disturbed(command, bench, config):
    [partition] = bench.topic()
    member = bench.member(partition)
    transactor = bench.client.transactor(f"{bench.group}-worker", LIMIT)
    code, out, _ = command("check", "-c", config)
    assert code == 0 and "1 worker running" in out
    transactor.begin()
    transactor.commit({partition: Offset(0, "")}, member.ticket())
    assert bench.assigned() == 1 and bench.client.members() == 1


def test_wrong_address_and_a_folder_that_cannot_be(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    kafka = {"bootstrap_servers": address, "properties": {"request.timeout.ms": 500}}
    config = write_config(tmp_path, FEATURES, kafka=kafka, state={"dir": "streamnb.toml/state"})
    code, out, _ = command("check", "-c", config)
    folder, connection = failures(out)
    assert code == 1
    assert "not a folder" in folder
    assert address in connection and "credentials" not in connection


def test_bad_config(command, tmp_path):
    code, _, err = command("check", "-c", write_config(tmp_path, FEATURES, model={"halflife": 1}))
    assert code == 1 and "'half_life'" in err


@pytest.mark.kafka
def test_passwords_and_rights(command, new_cluster, tmp_path):
    pytest.importorskip("confluent_kafka")
    if shutil.which("openssl") is None:
        pytest.skip("This test needs the openssl command.")
    from tests.security.certificates import make_certificates
    from tests.security.secured import secured_broker

    def run(kafka, *arguments):
        code, out, err = command(
            *arguments, "-c", write_config(tmp_path, FEATURES, name, kafka=kafka)
        )
        assert "s3cret" not in out + err
        return code, failures(out)

    name, events = f"test-{uuid.uuid4().hex[:8]}", tmp_path / "events.jsonl"
    events.write_text('{"body": "x"}\n')
    make_certificates(tmp_path)
    with secured_broker(new_cluster, tmp_path) as secured:
        code, (login,) = run(secured.login(password="wrong-s3cret"), "check")
        assert code == 1 and "credentials" in login

        writer = secured.user(("topic", f"{name}*", "create", "write"))
        assert run(writer, "send", events) == (0, [])  # with no right to read the topic's settings
        code, (reading, group, transactions) = run(writer, "check")
        assert code == 1 and f"{name}-events" in reading and "Grant Read on group" in group
        assert "Grant Write on the transactional id" in transactions
