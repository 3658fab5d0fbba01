"""A state folder that Kafka does not continue is refused, and the way out that is named works."""

import re
import shlex
import shutil

import pytest

from tests.service.common import (
    FEATURES,
    RDKAFKA,
    assert_taught,
    examples,
    newest_snapshot,
    refusal,
    run,
    succeeds,
    teach,
)

pytestmark = pytest.mark.kafka

OLD, MORE, NEW = examples(100), examples(40, 1), examples(60, 2)


def refused(service, worker="a"):
    """The message with which a start is refused, leaving the snapshots as they were."""

    def snapshots():
        return {path: path.read_bytes() for path in service.state_dir(worker).glob("*.snapshot")}

    before, message = snapshots(), refusal(service.start(worker, ready=False))
    assert before and snapshots() == before
    return message


def command_in(message):
    return shlex.split(re.search("`streamnb (.*?)`", message)[1])


def delete(service, topic):
    with service.outside.admin() as admin:
        admin.delete_topics([topic])
    service.wait_for(lambda: not service.outside.partitions(topic), "the topic to go")


def test_worker_waits_for_its_broker_then_finds_the_folder_is_of_another_cluster(
    deploy, new_cluster
):
    here, cluster = deploy(FEATURES), new_cluster()
    teach(here, OLD)
    there = deploy(FEATURES, address=cluster.bootstrap)
    shutil.copytree(here.state_dir(), there.state_dir())
    worker = there.start(ready=False)
    there.wait_for_log(worker, "Trying again")
    assert cluster.bootstrap in worker.log.splitlines()[-1]
    with cluster:
        assert "belongs to the Kafka cluster" in refusal(worker)
        succeeds(there.launch(*command_in(refused(there))))
        assert_taught(teach(there, NEW), OLD + NEW)


def test_folder_taught_from_files(deploy):
    service = deploy(FEATURES, RDKAFKA)
    teach(service, OLD)
    run(service, MORE)
    message = refused(service)
    assert "taught from files" in message
    assert_taught(teach(service, [], worker="empty"), OLD)

    succeeds(service.launch(*command_in(message)))
    assert_taught(teach(service, NEW), OLD + MORE + NEW)


def test_recreated_input_topic(deploy):
    service = deploy(FEATURES)
    teach(service, OLD)
    delete(service, service.input)
    service.create_topics()
    service.send(MORE + NEW + MORE)  # past the offset that the old topic had reached
    message = refused(service)
    assert service.input in message and "made anew" in message

    worker = service.launch(*command_in(message))
    service.drain()
    worker.stop()
    assert_taught(teach(service, []), OLD + MORE + NEW + MORE)


def test_lost_model_log_comes_back_from_a_snapshot_that_says_what_is_missing(deploy):
    service = deploy(FEATURES, RDKAFKA)
    teach(service, OLD, worker="behind")
    teach(service, MORE)
    delete(service, f"{service.name}-model")
    assert "streamnb restore" in refusal(service.start("empty", ready=False))
    assert "made anew" in refused(service)

    said = succeeds(service.launch(*command_in(refused(service, "behind"))))
    assert "100 examples" in said and f"{service.input}[0]: 101 to 141" in said
    assert_taught(teach(service, NEW), OLD + NEW)
    assert len(service.predictions()) == 3


def test_lost_model_log_can_be_given_up(deploy):
    service = deploy(FEATURES)
    teach(service, OLD)
    delete(service, f"{service.name}-model")
    message = refused(service)
    assert f"move {service.state_dir()} away" in message
    shutil.rmtree(service.state_dir())
    assert "delete the consumer group" in message
    with service.outside.admin() as admin:
        admin.delete_groups([service.name])
    assert_taught(teach(service, NEW), OLD + NEW)


def test_stray_record_in_the_model_log(deploy):
    service = deploy(FEATURES, RDKAFKA)
    teach(service, OLD)
    service.send(MORE[:1], f"{service.name}-model")
    assert command_in(refused(service)) == ["restore", "SNAPSHOT"]

    succeeds(service.launch("restore", newest_snapshot(service)))
    assert_taught(teach(service, NEW), OLD + NEW)
