"""What formats 1 and 2 stored must always open. Never write these synthetic files anew."""

import base64
import gzip
import json
import shutil
import tomllib
from pathlib import Path

import pytest

from streamnb.kafka.client import Offset, Partition
from streamnb.pipeline.router import Router
from streamnb.service.join import records as join_records
from streamnb.service.log import records as log_records
from streamnb.service.topics import KEEP
from streamnb.state.lesson import Lesson
from streamnb.state.session import learning
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store
from tests.kafka.memory import Log, MemoryBroker
from tests.support import Stream, config_of, encoded

FOLDER = Path(__file__).parent
FORMATS = ["format-1", "format-2"]
DAY = 86400


def stored(name):
    return (FOLDER / (name if "/" in name else f"format-1/{name}")).read_bytes()


def assert_whole(model):
    expected = json.loads(stored("expected.json"))
    scores = Stream(model.spec.features, model).scores(expected["event"])
    assert scores == pytest.approx(expected["log_scores"], rel=0, abs=1e-12)
    assert model.quality_report()["overall"]["examples"] == 20


def test_a_snapshot():
    snapshot = Snapshot.decode(stored("snapshot"))
    assert_whole(snapshot.model())
    progress = snapshot.ledger.progress
    assert progress.positions["e[0]"].offset == 20 and progress.holds("j[0]", 2)


def test_records_of_the_model_log():
    number, settings, join = log_records.decode_settings(stored("settings"))
    router = Router(config_of(settings.features, model=settings.model))
    Lesson.decode(stored("lesson")).teach(router, -1)
    assert_whole(router.models.only)
    assert (number, join) == (1, {"j": 6})
    assert log_records.decode_pointer(log_records.CHECKPOINT, 9, stored("pointer")).covers == 5


def test_a_record_of_the_join():
    append, _ = join_records.changes_in(stored("changes"), 0, config_of({"t": "text"}))
    assert b'{"t":"word1"}' in append.data


def unpacked(name, folder):
    """A copy of a state folder, the sections of its config, its input and what was made of it."""
    shutil.copytree(FOLDER / name / "state", folder)
    for path in folder.rglob("*.gz"):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
    sections = tomllib.loads(stored(f"{name}/config.toml").decode())
    del sections["state"]
    records = list(map(json.loads, stored(f"{name}/input.jsonl").splitlines()))
    return sections, records, json.loads(stored(f"{name}/expected.json"))


def assert_as_released(model, expected):
    """Today's spelling merges tokens of `body`, which changes the size of its vocabulary."""
    stream = Stream(model.spec.features, model)
    for probe in expected["probes"]:
        if "body" not in probe["event"]:
            scores = probe["prediction"]["log_scores"]
            assert stream.scores(probe["event"]) == pytest.approx(scores, rel=0, abs=1e-9)
    figures = expected["inspect"]
    assert model.class_weights() == pytest.approx(figures["classes"], rel=1e-12)
    overall, before = model.quality_report()["overall"], figures["quality"]["overall"]
    for name in "examples", "accuracy", "macro_f1", "log_loss", "majority_baseline":
        assert overall[name] == pytest.approx(before[name], abs=1e-5)


def sequel(ids):
    """Label what has no label, correct what has one, and bring the events that labels wait for."""
    records = [{"id": id, "label": "sequel"} for id in [*ids["unlabelled"], *ids["labelled"]]]
    return records + [{"id": id, "title": "at last"} for id in ids["waiting"]]


def retractions(ids):
    every = [*ids["unlabelled"], *ids["labelled"], *ids["waiting"]]
    return [{"id": id, "retract": True} for id in every]


def assert_only_holds(model, records, features):
    """Every count of the events with ids has been taken out again, to the last token."""
    direct = Stream(features, events={"weight": "weight"})
    direct.feed([record for record in records if "id" not in record])
    assert model.class_weights() == pytest.approx(direct.model.class_weights())
    assert model.sizes()["body"].values == direct.model.sizes()["body"].values
    for record in records[:20]:
        probe = {name: record[name] for name in features if name in record} or {"plan": "pro"}
        scores = Stream(features, model).scores(probe)
        assert scores == pytest.approx(direct.scores(probe), rel=1e-9, abs=1e-9)


def old_broker(format):
    dump = json.loads(gzip.decompress(stored(f"{format}/service/kafka.json.gz")))
    broker = MemoryBroker(dump["cluster_id"])

    def record(each):
        key, value = (each[part] and base64.b64decode(each[part]) for part in ("key", "value"))
        return each["offset"], each["timestamp"], key, value

    for name, topic in dump["topics"].items():
        logs = [Log(map(record, p["records"]), p["start"], p["end"]) for p in topic["partitions"]]
        broker.load(name, topic["id"], logs, KEEP)
    for each in dump["group"]["offsets"]:
        partition = Partition(each["topic"], each["partition"])
        broker.group("old").offsets[partition] = Offset(each["offset"], each["metadata"])
    return broker


@pytest.mark.parametrize("disk", ["whole", "older snapshot", "lost"])
@pytest.mark.parametrize("format", FORMATS)
def test_a_service_goes_on(group_of, tmp_path, format, disk):
    sections, records, expected = unpacked(f"{format}/service", tmp_path / "a")
    if disk == "older snapshot":
        Store(tmp_path / "a").paths()[0].unlink()
    if disk == "lost":
        shutil.rmtree(tmp_path / "a")
    group = group_of(broker=old_broker(format), **sections)
    group.start()
    assert_as_released(group.model(), expected)
    group.settle()
    assert_as_released(group.model(), expected["drained"])

    ids, letters = expected["drained"]["ids"], group.dead_letters()
    before = group.model().examples
    group.send(sequel(ids))
    group.settle()
    assert group.model().examples == before + len(ids["unlabelled"]) + len(ids["waiting"])
    group.crash(lose_disk=True)
    group.start()
    group.now += 1
    group.send(retractions(ids))
    group.settle()
    for model in group.model(), group.replayed():
        assert_only_holds(model, records, sections["features"])
    assert group.dead_letters() == letters


def continued(config, records, at):
    with learning(config, Store(config.state_dir)) as session:
        values = [encoded(record | {"at": at}) for record in records]
        result = session.offline.process(values, range(len(values)))
        session.save()
    assert result.dead_letters == []
    return session.offline.router.models.only


@pytest.mark.parametrize("name", ["format-1/run", "format-2/run", "format-2/run-upgraded"])
def test_run_goes_on(tmp_path, name):
    sections, records, expected = unpacked(name, tmp_path / "state")
    config, ids = config_of(**sections, state={"dir": tmp_path / "state"}), expected["ids"]
    now = records[-1]["at"]
    assert_as_released(continued(config, [], now), expected)
    model = continued(config, sequel(ids), now)
    assert model.classes.support[model.classes.find("sequel")] == len(sequel(ids)) - len(
        ids["waiting"]
    )

    model = continued(config, retractions(ids), now + 1)
    direct = Stream(**sections)
    direct.feed([record for record in records if "id" not in record])
    probe = expected["probes"][0]["event"]
    assert model.sizes()["body"].values == direct.model.sizes()["body"].values
    assert model.class_weights() == pytest.approx(direct.model.class_weights(), rel=1e-9)
    assert Stream(sections["features"], model).scores(probe) == pytest.approx(direct.scores(probe))


@pytest.mark.parametrize("format", FORMATS)
def test_run_with_a_default_goes_on(tmp_path, format):
    sections, records, expected = unpacked(f"{format}/run-default", tmp_path / "state")
    config, ids = config_of(**sections, state={"dir": tmp_path / "state"}), expected["ids"]
    now, before = records[-1]["at"], expected["inspect"]["classes"]
    arrived = [{"id": id, "title": "at last"} for id in ids["waiting"]]
    late = [{"id": ids["unlabelled"][0], "label": "sequel"}]
    assert_as_released(continued(config, arrived + late, now), expected)

    model = continued(config, [{"title": "much later"}], now + 20 * DAY)
    pending = sum(len(ids[kind]) for kind in ("unlabelled", "labelled", "waiting"))
    assert model.examples == expected["inspect"]["examples"] + pending
    assert model.class_weights().keys() == before.keys() | {"sequel", "promo"}


@pytest.mark.parametrize("format", FORMATS)
def test_an_interrupted_run_leaves_the_old_file_to_be_migrated_again(tmp_path, format):
    sections, records, expected = unpacked(f"{format}/run", tmp_path / "state")
    config = config_of(**sections, state={"dir": tmp_path / "state"})
    with learning(config, Store(config.state_dir)):
        pass
    label = {"id": expected["ids"]["unlabelled"][0], "label": "sequel"}
    assert "sequel" in continued(config, [label], records[-1]["at"]).class_weights()
