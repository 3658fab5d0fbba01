"""The whole service runs on exactly the rights that docs/security.md lists."""

import re
from pathlib import Path

import pytest

from tests.harness import Deployment
from tests.service.common import (
    BRIEF,
    FEATURES,
    GRACELESS,
    OFTEN,
    PYTHON,
    RDKAFKA,
    assert_taught,
    examples,
    hours_ago,
    newest_snapshot,
    probe,
    refusal,
    split,
    succeeds,
)

pytestmark = pytest.mark.kafka

_DOC = (Path(__file__).parents[2] / "docs/security.md").read_text(encoding="utf-8")
_ROW = r"^\| (Topic|Group|TransactionalId) \| `tickets(.*?)` \| (.*?) \|"
RIGHTS = [
    (kind, suffix, operation)
    for kind, suffix, operations in re.findall(_ROW, _DOC, re.MULTILINE)
    for operation in operations.split(", ")
]
NEEDED_SOON = [right for right in RIGHTS if right[1] != "-checkpoints" and right[2] != "Delete"]
TRIMMED = ("-model", "-checkpoints", "-join")


def deployment(secured, folder, client):
    state = OFTEN | {"checkpoint_every": 1}
    return Deployment(
        secured.cluster.bootstrap, folder, FEATURES, client, labels=BRIEF, state=state
    )


def login(secured, service, rights):
    """The [kafka] table of a new SCRAM user, over TLS."""

    def spelled(word):
        return re.sub("(?<=.)([A-Z])", r"_\1", word).lower()

    return secured.user(*((spelled(k), service.name + s, spelled(op)) for k, s, op in rights))


def work(service, done):
    """Send events, late labels and bad records until `done()`. Returns the examples."""

    def send(values, **parts):
        service.send(values, **parts)
        service.wait_for(lambda: service.drained() or done(), "the input to be consumed")

    send([b"bad", *split(examples(5), "expiring")[0]], timestamp=hours_ago(5))
    truth = []
    while not done():
        assert len(truth) < 5000, "the work does not come to its end"
        events, labels = split(batch := examples(50, len(truth)), f"{len(truth)}-")
        send(events + labels)
        truth += batch
    return truth


def has_trimmed(service):
    return all(service.outside.spans(service.name + suffix)[0][0] > 0 for suffix in TRIMMED)


@pytest.mark.parametrize(("client", "creates"), [(PYTHON, True), (RDKAFKA, False)])
def test_documented_rights_are_enough(secured, tmp_path, client, creates):
    with deployment(secured, tmp_path, client) as service:
        creating = {(kind, suffix, "Create") for kind, suffix, _ in RIGHTS if kind == "Topic"}
        kafka = login(secured, service, [*RIGHTS, *(creating if creates else ())])
        if not creates:
            service.create_topics()
        first = service.start(kafka=kafka, prelude=GRACELESS)
        truth = work(service, lambda: has_trimmed(service))
        service.drain()
        first.stop()

        succeeds(service.launch("check", kafka=kafka))
        succeeds(service.launch("restore", newest_snapshot(service), kafka=kafka))
        second = service.start("empty", kafka=kafka)
        assert_taught(probe(service), truth)
        assert len(service.dead_letters()) == 1
        assert "Cannot" not in first.log + second.log


@pytest.mark.parametrize("right", NEEDED_SOON, ids=":".join)
def test_worker_stops_without_a_right_and_names_it(secured, tmp_path, right):
    with deployment(secured, tmp_path, (RDKAFKA, PYTHON)[RIGHTS.index(right) % 2]) as service:
        worker = start_without(right, secured, service)
        work(service, lambda: worker.code is not None)
        assert service.name + right[1].removesuffix("*") in refusal(worker)


def test_worker_that_may_not_trim_the_log_only_warns(secured, tmp_path):
    with deployment(secured, tmp_path, RDKAFKA) as service:
        worker = start_without(("Topic", "-model", "Delete"), secured, service)
        truth = work(service, lambda: re.search(f"warning: .*{service.name}-model", worker.log))
        assert_taught(probe(service), truth)


def start_without(right, secured, service):
    service.create_topics()
    kafka = login(secured, service, [other for other in RIGHTS if other != right])
    return service.start(ready=False, kafka=kafka)
