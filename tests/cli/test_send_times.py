"""`send` with `events.time` set."""

import json
import random
import time

import pytest

from streamnb.kafka.client import NewTopic, Partition
from tests.harness import CLIENTS, Deployment
from tests.kafka.bench import Bench
from tests.support import encoded, write_config

pytestmark = pytest.mark.kafka

FEATURES = {"body": "text"}
TIMED = {"time": "at"}
DAY = 86_400


@pytest.fixture(params=CLIENTS)
def bench(kafka, request):
    with Bench(kafka, request.param) as bench:
        yield bench


@pytest.fixture
def send(command, bench, tmp_path):
    kafka = {"bootstrap_servers": bench.address, "client": bench.library}
    config = write_config(tmp_path, FEATURES, bench.group, kafka=kafka, events=TIMED)

    def send(times):
        lines = [encoded({"body": "x", "at": at}) for at in times]
        (tmp_path / "rows.jsonl").write_bytes(b"\n".join(lines) + b"\n")
        return command("send", tmp_path / "rows.jsonl", "-c", config)

    return send


def timestamps(bench):
    return bench.timestamps(Partition(f"{bench.group}-events", 0))


def test_every_row_is_stored_whatever_its_time(send, bench):
    start, began = 1_600_000_000, int(time.time() * 1000)
    times = [None, "2020-09-13T12:26:40Z", (start + 9) * 1000, start + 5.25, None, "never"]
    code, _, err = send([*times, "1950-01-01", 0, "2200-01-01", None])
    *stamps, future, last = timestamps(bench)
    assert stamps == [start * 1000 + ms for ms in (0, 0, 9000, 5250, 9000, 9000)] + [1, 1]
    assert began <= future <= time.time() * 1000 + 1
    assert last <= future
    assert code == 0 and "1 row from before 1970" in err and "1 row from the future" in err
    assert bench.client.settings(f"{bench.group}-events")["retention.ms"] == "-1"


def test_rows_that_retention_would_delete_are_refused(send, bench):
    bench.client.create([NewTopic(f"{bench.group}-events", 1, 1)])
    now = int(time.time())
    code, _, err = send([now, now - 6.5 * DAY])
    assert code == 1 and "Line 2" in err and "retention.ms=-1" in err
    assert send([now - 5 * DAY])[0] == 0
    assert timestamps(bench) == [(now - 5 * DAY) * 1000]


def test_a_topic_that_stamps_records_itself_is_reported(send, bench):
    settings = {"message.timestamp.type": "LogAppendTime"}
    bench.client.create([NewTopic(f"{bench.group}-events", 1, 1, settings)])
    code, _, err = send([1_600_000_000])
    assert code == 0 and "LogAppendTime" in err


def history():
    """60 days of synthetic events. A third are labelled in time, and the rest get the default."""
    rng, start, rows = random.Random(0), int(time.time()) - 400 * DAY, []
    for number in range(600):
        at = start + number * DAY // 10
        rows.append({"id": number, "body": f"word{rng.randrange(20)}", "at": at})
        if number % 3 == 0:
            rows.append({"id": number, "label": "spam", "at": at + rng.randrange(3 * DAY)})
    rows.sort(key=lambda row: row["at"])
    return [*rows, {"body": "last", "at": start + 63 * DAY + 1}]


def test_serve_learns_from_a_history_what_run_learns(command, kafka, tmp_path):
    rows, probe = tmp_path / "history.jsonl", tmp_path / "probe.jsonl"
    rows.write_bytes(b"\n".join(map(encoded, history())))
    probe.write_text('{"body": "word1 word2"}')
    labels = {"window": "45d", "default": "ham"}
    with Deployment(
        kafka, tmp_path, FEATURES, partitions=2, events=TIMED, labels=labels
    ) as service:
        offline, live = service.write_config("offline"), service.write_config()
        code, out, _ = command("run", rows, probe, "-c", offline)
        expected = json.loads(out.splitlines()[-1])
        assert code == 0 and expected["model"]["examples"] == 181

        assert command("send", rows, "-c", live)[0] == 0
        worker = service.start()
        service.wait_for(lambda: service.model().examples >= 181, "the windows to end")
        service.drain()
        worker.stop()
        served = json.loads(command("run", probe, "-c", live)[1])
    assert served["model"] == expected["model"]
    assert served["log_scores"] == pytest.approx(expected["log_scores"])
