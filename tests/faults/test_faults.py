"""A seeded few of the faults. `make chaos` plays every kind on both clients."""

import pytest

from tests.faults import stages
from tests.faults.kinds import KINDS
from tests.faults.rig import Rig

pytestmark = pytest.mark.kafka


def play(stage, folder, client, mode, kinds):
    with Rig(stage, folder, client, mode, seed=1) as rig:
        for name in kinds:
            rig.suffer(KINDS[name])
        rig.finish()


@pytest.mark.parametrize(
    ("client", "mode", "kinds"),
    [
        (
            "kafka-python",
            "late labels",
            ["kill -9: committed", "SIGSTOP: learned", "input aborted"],
        ),
        ("librdkafka", "default label", ["kill -9: offsets sent", "SIGSTOP: records stored"]),
        ("librdkafka", "tenants", ["kill -9: records stored", "disk wiped"]),
        ("librdkafka", "plain", ["restart overtaken", "offsets expired", "input aged out"]),
    ],
)
def test_faults_of_workers_and_topics_lose_nothing(kafka, tmp_path, client, mode, kinds):
    play(stages.Stage(kafka), tmp_path, client, mode, kinds)


def test_faults_of_the_broker_lose_nothing(new_cluster, tmp_path):
    with stages.behind_a_proxy() as stage:
        play(stage, tmp_path, "librdkafka", "plain", ["connections cut: Produce"])
        play(stage, tmp_path, "kafka-python", "plain", ["connections cut: EndTxn", "output denied"])
