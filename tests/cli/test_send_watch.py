import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from streamnb.config import load_config
from streamnb.kafka.client import NewTopic, Partition, Records
from streamnb.operations import following
from streamnb.operations.lines import lines_of
from streamnb.output.messages import line_sources
from tests.broker import free_port
from tests.cli.test_examples import EXAMPLES, FOLDER
from tests.kafka.bench import Bench, wait_for
from tests.support import Stream, classify, encoded, write_config

FEATURES = {"body": "text", "amount": "number"}
needs_kafka = pytest.mark.kafka


@pytest.fixture
def bench(kafka):
    with Bench(kafka, "kafka-python") as bench:
        yield bench


@pytest.fixture
def config(bench, tmp_path):
    kafka = {"bootstrap_servers": bench.address, "partitions": 3}
    return write_config(tmp_path, FEATURES, bench.group, kafka=kafka)


def stored(bench):
    """The partition, key and value of each record of the input topic."""
    topic, found = f"{bench.group}-events", []
    count = bench.client.describe([topic])[topic].partitions
    ends = bench.client.ends([Partition(topic, number) for number in range(count)])
    with closing(bench.client.reader()) as reader:
        reader.seek(dict.fromkeys(ends, 0))
        while len(found) < sum(ends.values()):
            for some in reader.poll(0.1, 10_000):
                pairs = zip(some.keys, some.values, strict=True)
                found += [(some.partition.number, *pair) for pair in pairs]
    return found


@contextmanager
def started(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    line = [sys.executable, "-m", "streamnb", *map(str, arguments)]
    with subprocess.Popen(line, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@needs_kafka
def test_json_lines_go_unchanged_and_in_order(command, bench, config, tmp_path):
    lines = [b'{"body":  "caf\\u00e9", "n": %d.50}' % n for n in range(5000)] + [b"{broken"]
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    first.write_bytes(b"\n".join(lines))
    second.write_bytes(lines[0])
    code, _, err = command("send", first, second, "-c", config)
    assert code == 0 and "Sent 5,002 rows" in err
    assert stored(bench) == [(0, None, line) for line in [*lines, lines[0]]]


@needs_kafka
def test_a_table_is_read_as_run_reads_it(command, bench, config, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("Body;Amount;Label\nrød;1.234,5;a\nblå;2,5;b\nshort\nrød;3;a\nblå;7,5;\n")
    code, _, err = command("send", table, "-c", config)
    assert code == 0 and "table.csv: line 4: invalid_row" in err and "1 could not be sent" in err
    values = [value for _, _, value in stored(bench)]
    (through_kafka,) = classify(load_config(config), values, line_sources([6] * len(values)))
    assert json.loads(through_kafka) == json.loads(command("run", table, "-c", config)[1])


@needs_kafka
def test_keys(command, bench, config, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("".join(f"x,{n},{n % 10 or ''}\n" for n in range(100)))
    options = "--columns", "body,amount,User ID", "--key", "user_id", "-c", config
    code, _, err = command("send", table, *options)
    assert code == 0 and "10 rows have no 'user_id'" in err
    records = stored(bench)
    assert {partition for partition, _, _ in records} == {0, 1, 2}
    for n in range(10):
        rows = [(p, json.loads(v)["amount"]) for p, k, v in records if (k or b"0") == b"%d" % n]
        assert rows == [(rows[0][0] if n else 0, str(amount)) for amount in range(n, 100, 10)]


@needs_kafka
def test_rows_past_the_topics_limit(command, bench, config, tmp_path):
    bench.client.create([NewTopic(f"{bench.group}-events", 1, 1, {"max.message.bytes": "5000"})])
    lines = [encoded({"body": "x" * size}) for size in [3900, 6000, *[100] * 200]]
    (tmp_path / "events").write_bytes(b"\n".join(lines))
    code, _, err = command("send", tmp_path / "events", "-c", config)
    assert code == 0 and "line 2: too_large" in err
    assert [value for _, _, value in stored(bench)] == [lines[0], *lines[2:]]


@needs_kafka
def test_a_failure_says_what_was_sent(command, config, tmp_path):
    (tmp_path / "good").write_text('{"body": "x"}\n')
    (tmp_path / "bad").write_text("bdoy,amount\nx,1\n")
    code, _, err = command("send", tmp_path / "good", tmp_path / "bad", "-c", config)
    assert code == 1 and "confirmed 1 rows: all before" in err and "no column 'body'" in err


def test_faults_that_need_no_broker(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    kafka = {"bootstrap_servers": address, "properties": {"request.timeout.ms": 300}}
    config = write_config(tmp_path, FEATURES, kafka=kafka)
    for arguments, words in [
        (["send", config, tmp_path / "absent"], "Nothing was sent"),
        (["send", config, "--topic", "other"], "not among kafka.input_topics: test-events"),
        (["watch"], address),
    ]:
        code, _, err = command(*arguments, "-c", config)
        assert code == 1 and words in err


@needs_kafka
def test_the_quick_start(command, bench, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_NAME", bench.group)
    monkeypatch.setenv("STREAMNB_KAFKA__BOOTSTRAP_SERVERS", bench.address)
    monkeypatch.setenv("STREAMNB_STATE__DIR", str(tmp_path / "state"))
    config, bad = ("-c", FOLDER / "tickets.toml"), tmp_path / "bad.jsonl"
    bad.write_text('{"body": 7}\n')
    assert command("send", FOLDER / "tickets.jsonl", bad, *config)[0] == 0
    with started("serve", *config):
        code, out, _ = command("watch", "--count", 5, *config)
        letter = json.loads(command("watch", "--dead-letters", "--count", 1, *config)[1])
    predictions = sorted(map(json.loads, out.splitlines()), key=lambda each: each["id"])
    assert code == 0
    assert [each["prediction"] for each in predictions] == EXAMPLES["tickets.jsonl"][1]
    assert {each["model"]["examples"] for each in predictions} == {200}
    assert letter == {
        "reason": "wrong_type",
        "message": "body: expected text, got 7",
        "topic": f"{bench.group}-events",
        "partition": 0,
        "offset": 205,
        "key": None,
        "value": '{"body": 7}',
        "truncated": False,
    }


@needs_kafka
def test_new_skips_what_is_there_and_what_is_aborted(bench, config):
    topic = f"{bench.group}-predictions"
    bench.client.create([NewTopic(topic, 1, 1)])
    bench.client.append(topic, [b'{"old": 1}'])
    with started("watch", "--new", "--count", 1, "-c", config) as watch:
        assert "Watching" in watch.stderr.readline()
        producer = bench.producer(transactional_id=bench.name())
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(topic, b'{"aborted": 1}').get()
        producer.abort_transaction()
        bench.client.append(topic, [b'{"new":  1}'])
        assert watch.communicate(timeout=30) == ('{"new":  1}\n', "")
        assert watch.returncode == 0


@needs_kafka
def test_a_terminal_waits_for_the_topic_and_ends_on_ctrl_c(bench, config):
    topic, (ours, theirs) = f"{bench.group}-predictions", pty.openpty()
    examples = [{"body": "red", "label": "a"}, {"body": "blue", "label": "b"}]
    (made,) = Stream(FEATURES, output={"explain": 1}).feed([*examples, {"id": 7, "body": "red"}])
    with (
        os.fdopen(ours) as terminal,
        started("watch", "--new", "-c", config, stdout=theirs) as watch,
    ):
        os.close(theirs)
        assert "Waiting for the topic" in watch.stderr.readline()
        bench.client.create([NewTopic(topic, 2, 1)])
        bench.client.append(topic, [encoded(made)], partition=1)
        best, other = (f"{share:.1%}" for share in made["probabilities"].values())
        assert terminal.readline().split() == ["7", "a", best, "then", "b", other, "(red)"]
        watch.send_signal(signal.SIGINT)
        assert watch.wait(30) == 0


@pytest.mark.parametrize("dead_letters", [False, True])
@pytest.mark.parametrize("as_json", [False, True])
def test_users_text_stays_text(dead_letters, as_json):
    nasty = "a\x1b[2J\n\x9b\u202e{x}"
    events = [{"body": "x", "label": nasty}, {"id": nasty, "body": "x"}]
    made = Stream(FEATURES, output={"predict_labelled": True}).feed(events)
    values = [json.dumps(each, ensure_ascii=False).encode() for each in made] + [b"\xff\x1b"]
    headers = [[("streamnb.error.message", nasty.encode())], None, [("other", None)]]
    records = Records(Partition("t", 0), [0, 1, 2], [0] * 3, [b"\x1b"] * 3, values, headers)
    lines = list(lines_of(records, dead_letters, as_json))
    assert len(lines) == 3 and all(map(str.isprintable, lines))
    if as_json and not dead_letters:
        assert list(map(json.loads, lines[:2])) == made


@needs_kafka
def test_following_goes_on_through_new_partitions_and_a_new_topic(bench, config, monkeypatch):
    monkeypatch.setattr(following, "_LOOK_AGAIN", 0.01)
    monkeypatch.setattr(following, "_PAUSE", 0.05)
    ((topic, _),) = bench.topic()
    bench.client.append(topic, [b"first"])
    with closing(following.Tail(load_config(config), topic, False).records()) as records:
        assert next(records).values == [b"first"]
        bench.admin.create_partitions({topic: 2})
        wait_for(lambda: bench.client.describe([topic])[topic].partitions == 2)
        bench.connect().append(topic, [b"second"], partition=1)
        assert next(records).values == [b"second"]
        bench.admin.delete_topics([topic])
        wait_for(lambda: not bench.client.describe([topic]))
        bench.client.create([NewTopic(topic, 1, 1)])
        bench.connect().append(topic, [b"third"])
        assert next(records).values == [b"third"]
