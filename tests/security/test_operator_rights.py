"""An operator's commands on a real broker, each with only the rights that the docs list."""

import json
import re
from pathlib import Path

import pytest

from tests.harness import Deployment
from tests.harness.deployment import CLIENTS
from tests.security.test_least_acls import login

pytestmark = pytest.mark.kafka

_DOC = (Path(__file__).parents[2] / "docs/security.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (`.*?) \| (\w+) \| `tickets(.*?)` \| (.*?) \|", _DOC, re.MULTILINE)


def rights_of(command):
    rows = [row[1:] for row in ROWS if f"`{command}" in row[0]]
    return [(kind, suffix, each) for kind, suffix, all in rows for each in all.split(", ")]


@pytest.mark.parametrize("client", CLIENTS)
def test_start_at_the_end_then_replay_status_and_inspect(secured, tmp_path, client):
    address, labels = secured.cluster.bootstrap, {"window": "1h"}
    with Deployment(address, tmp_path, {"body": "text"}, client, 2, labels=labels) as service:

        def run(command, *options):
            kafka = login(secured, service, rights_of(command))
            process = service.launch(command, *options, worker="laptop", kafka=kafka)
            assert process.wait() == 0, process.log
            return process.log

        service.send([{"body": "history", "label": "old"}])
        service.start(kafka={"start": "latest"})
        headers = ("trace", b"\xff"), ("empty", None)
        service.send([b"\xfe\0"], partition=1, key=b"\x80", headers=headers)
        service.send([{"body": "news", "label": "new"}, {"body": {}}])
        service.drain()
        assert "Sent back 1 dead letter" in run("replay", "--reason", "invalid_utf8")
        service.drain()
        first, second = [r for r in service.outside.read(service.input) if r.key == b"\x80"]
        assert (second.partition, second.value) == (1, b"\xfe\0")
        assert second.headers == first.headers

        found = json.loads(run("status", "--json"))
        assert (found["workers"], found["lag"], found["model"]["examples"]) == (1, 0, 1)
        assert found["dead_letters"]["waiting"] == {"invalid_utf8": 1, "wrong_type": 1}
        assert found["dead_letters"]["replayed"] == 1
        summary = json.loads(run("inspect", "--group", "--json", "--save", tmp_path / "kept"))
        assert summary["classes"] == {"new": 1}
        assert not service.state_dir("laptop").exists()
