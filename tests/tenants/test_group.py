"""Tenants and label fields in a group of workers: changes of config, rollback and erasure."""

import pytest
import zstandard

from streamnb.errors import Fatal
from streamnb.operations.forgetting import drop_label_field, erase_tenant
from streamnb.service.log import checkpoints
from streamnb.service.log.rollback import restore
from streamnb.service.log.tenants import restore_tenant
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from streamnb.tenants.models import Key
from tests.group.harness import Group
from tests.support import Stream
from tests.tenants.streams import FEATURES, sections, tickets

WINDOW = {"window": "1h"}


@pytest.fixture
def start(tmp_path, monkeypatch):
    groups = []

    def start(workers="a", features={"body": "text"}, **sections):  # noqa: B006
        groups.append(Group(tmp_path, monkeypatch, features, len(workers), **sections))
        for name in workers:
            groups[-1].start(name)
        groups[-1].settle()
        return groups[-1]

    yield start
    for group in groups:
        group.close()


def weights(models):
    return {key: models.to_read(key).class_weights() for key in models}


def agreed(group):
    """The class weights of each model, which every worker and a fresh reader must share."""
    found = [weights(group.worker(name).replica.models) for name in group.running]
    assert all(each == weights(group.replayed_models()) for each in found)
    return {tuple(filter(None, key)): own for key, own in found[0].items()}


def restart(group, **events):
    group.close()
    group.sections["events"] = events
    group.start()
    group.settle()


def send(group, *events, partition=0):
    group.send(list(events), partition=partition)
    group.settle()


def test_two_workers_learn_what_one_stream_would(start):
    own = sections(model={})
    group, events = start("ab", FEATURES, **own), list(tickets(0, 300))
    for partition in 0, 1:
        group.send(events[partition::2], partition=partition)
    group.settle()
    group.crash("a", lose_disk=True)
    group.start("a")
    group.settle()
    stream = Stream(FEATURES, **own)
    assert len(stream.feed(events)) == len(group.predictions())
    assert agreed(group) == weights(stream.models)


def test_a_label_field_is_added_with_the_model_and_the_pending_events_kept(start):
    group = start(events={"label": "kind"}, labels=WINDOW)
    send(group, {"id": 1, "body": "a", "kind": "x"}, {"id": 2, "body": "b"})
    restart(group, label="team")
    restart(group, label=["priority", "team"])
    send(group, {"id": 1, "team": "y"}, {"id": 2, "team": "z", "priority": "low"})
    assert agreed(group) == {("team",): {"y": 1, "z": 1}, ("priority",): {"low": 1}}
    assert group.dead_letters() == []


@pytest.mark.parametrize(
    ("events", "way_forward"),
    [
        ({"label": ["team", "priority"], "tenant": "account"}, "`streamnb train` teaches each"),
        ({"label": "team"}, "streamnb forget --label priority"),
        ({"label": ["team", "urgency"]}, "streamnb forget --label priority"),
    ],
)
def test_a_change_that_would_lose_a_model_is_refused(start, events, way_forward):
    group = start(events={"label": ["team", "priority"]})
    send(group, {"body": "a", "team": "x", "priority": "low"})
    before = agreed(group)
    with pytest.raises(Fatal, match=way_forward):
        restart(group, **events)
    restart(group, label=["team", "priority"])
    assert agreed(group) == before


def test_a_label_field_can_be_given_up(start):
    group = start(events={"label": ["team", "priority"]})
    send(group, {"body": "a", "team": "x", "priority": "low"})
    with pytest.raises(Fatal, match="Stop them first"):
        drop_label_field(group.connect(), "team")
    group.close()
    group.settle(60)
    assert drop_label_field(group.connect(), "team") == 1
    restart(group, label="priority")
    assert agreed(group) == {("priority",): {"low": 1}}


@pytest.mark.parametrize("whole", [True, False], ids=["the group", "one tenant"])
@pytest.mark.parametrize("restarted", [True, False])
def test_a_restore_brings_back_no_label_field_that_was_given_up(start, whole, restarted):
    group = start(events={"tenant": "account", "label": ["team", "priority"]})
    send(group, {"account": "a", "body": "a", "team": "x", "priority": "low"})
    snapshot = group.worker().replica.snapshot()
    send(group, {"account": "a", "body": "a", "team": "y"})
    group.close()
    group.settle(60)
    earlier, group.sections["events"] = group.connect(), {"tenant": "account", "label": "team"}
    with pytest.raises(Fatal, match="forget --label priority"):
        restore(group.connect(), snapshot)
    drop_label_field(earlier, "priority")
    if restarted:
        restart(group, **group.sections["events"])
    if whole:
        restore(group.connect(), snapshot)
    else:
        restore_tenant(group.connect(), snapshot, "a")
    restart(group, **group.sections["events"])
    assert agreed(group) == {("a", "team"): {"x": 1}}


def test_a_service_that_has_learned_nothing_can_take_up_tenants(start):
    group = start()
    restart(group, tenant="account")
    send(group, {"account": "a", "body": "a", "label": "x"})
    assert agreed(group) == {("a", "label"): {"x": 1}}


def event(tenant, id, label):
    return {"account": tenant, "id": id, "body": f"{tenant}-word", "label": label}


def test_one_tenant_is_rolled_back_and_its_corrections_follow(start):
    group = start("ab", events={"tenant": "account"}, labels=WINDOW)
    send(group, event("a", 1, "x"), event("a", 3, "y"), event("b", 1, "x"))
    snapshot = group.worker().replica.snapshot()
    send(group, event("a", 2, "y"), event("b", 2, "y"))
    assert restore_tenant(group.connect(), snapshot, "a") == 2
    group.settle()
    assert agreed(group) == {("a", "label"): {"x": 1, "y": 1}, ("b", "label"): {"x": 1, "y": 1}}
    send(group, *({"account": t, "id": id, "label": "z"} for t in "ab" for id in (1, 2)))
    assert agreed(group) == {("a", "label"): {"y": 1, "z": 2}, ("b", "label"): {"z": 2}}


def test_a_lesson_that_crosses_an_erasure_is_void_for_that_tenant_alone(start, monkeypatch):
    group = start("ab", events={"tenant": "account"})
    for name in group.running:
        worker = group.worker(name)

        def erase_then_commit(*arguments, commit=worker._commit):
            if arguments[0].lesson:
                erase_tenant(group.connect(), "a")
            commit(*arguments)

        monkeypatch.setattr(worker, "_commit", erase_then_commit)
    send(group, event("a", 1, "x"), event("b", 1, "x"))
    assert agreed(group) == {("b", "label"): {"x": 1}}


def test_an_erased_tenant_leaves_the_log_the_snapshots_and_the_join(start):
    group = start(events={"tenant": "account"}, labels=WINDOW)
    send(group, event("acme", 1, "x"), event("b", 1, "x"))
    group.settle(120)
    group.send([event("acme", 2, "x")])
    group.step()  # its arrival is now in the join topic, but not yet joined
    erase_tenant(group.connect(), "acme")
    for _ in range(4):
        group.settle(120)
        group.wait_for_backups()
    assert agreed(group) == {("b", "label"): {"x": 1}}
    stored = [Snapshot.read(path) for path in Store(group.config.state_dir).paths()]
    assert len(stored) > 1 and {key for each in stored for key in each.parts} == {Key("b", "label")}
    for topic in "test-model", "test-checkpoints":
        assert not any(b"acme" in unpacked(each.value) for each in group.broker.records(topic))
    send(group, {"account": "acme", "id": 1, "label": "y"})
    group.settle(120)
    assert agreed(group) == {("b", "label"): {"x": 1}}


def test_two_checkpoints_that_did_not_know_of_each_other_end_no_erasure(start):
    group = start(events={"tenant": "account"})
    send(group, event("acme", 1, "x"), event("b", 1, "x"))
    erase_tenant(group.connect(), "acme")
    replica = group.worker().replica
    replica.catch_up()
    for snapshot in replica.snapshot(), replica.snapshot():  # as when a slow one is tried again
        checkpoints.write(group.connect(), snapshot)
    for _ in range(2):
        group.settle(120)
        group.wait_for_backups()
    assert not any(b"acme" in unpacked(each.value) for each in group.broker.records("test-model"))


def test_a_rollback_of_the_group_undoes_no_erasure(start):
    group = start(events={"tenant": "account"})
    send(group, event("acme", 1, "x"), event("b", 1, "x"))
    snapshot = group.worker().replica.snapshot()
    erase_tenant(group.connect(), "acme")
    assert restore(group.connect(), snapshot).examples == 1
    group.settle()
    assert agreed(group) == {("b", "label"): {"x": 1}}
    restore_tenant(group.connect(), snapshot, "acme")
    group.settle()
    assert agreed(group) == {("acme", "label"): {"x": 1}, ("b", "label"): {"x": 1}}


def test_nor_one_that_comes_while_the_rollback_is_written(start, monkeypatch):
    group = start(events={"tenant": "account"})
    send(group, event("acme", 1, "x"), event("b", 1, "x"))
    snapshot, write = group.worker().replica.snapshot(), checkpoints.write

    def overtaken(*arguments):
        erase_tenant(group.connect(), "acme")
        return write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "write", overtaken)
        restore(group.connect(), snapshot)
    group.settle()
    assert agreed(group) == {("b", "label"): {"x": 1}}


def test_an_erased_tenants_pending_events_stay_void_after_a_rollback(start):
    group = start(events={"tenant": "account"}, labels=WINDOW)
    send(group, event("b", 1, "x"), event("acme", 1, None))
    snapshot = group.worker().replica.snapshot()
    group.send([{"account": "acme", "id": 1, "label": "x"}])
    group.step()  # the label is now in the join topic, but not yet joined
    erase_tenant(group.connect(), "acme")
    restore(group.connect(), snapshot)
    group.settle(120)
    assert agreed(group) == {("b", "label"): {"x": 1}}


def unpacked(value):
    if not value.startswith(b"SNB"):
        return value
    return zstandard.ZstdDecompressor().decompressobj().decompress(value[6:-4])
