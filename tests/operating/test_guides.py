"""Each guide, followed as written, on a real broker."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
import uuid
from collections import Counter
from pathlib import Path

import pytest

from streamnb.config import load_config
from streamnb.operations.group import group_snapshot
from tests.harness.process import Process
from tests.monitoring.running import until
from tests.support import toml_of

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Reader:
    """Saves each file that a guide shows, and runs each of its commands."""

    def __init__(self, command, kafka):
        self._command, self._kafka, self.workers = command, kafka, {}
        self._prefix = uuid.uuid4().hex[:8]  # since tests share the broker

    def follow(self, guide):
        """For each subcommand, what its runs printed."""
        printed = {}
        for name, language, text in _BLOCK.findall((ROOT / "docs/guides" / guide).read_text()):
            if language != "sh":
                Path(name).write_text(self._own(text) if language == "toml" else text)
                continue
            for program, *arguments in map(shlex.split, text.splitlines()):
                if program == "python3":
                    subprocess.run(
                        " ".join([shlex.quote(sys.executable), *arguments]), shell=True, check=True
                    )
                    continue
                assert program == "streamnb"
                run = self._serve if arguments[0] == "serve" else self._run
                printed.setdefault(arguments[0], []).append(run(*arguments))
        return printed

    def _own(self, text):
        """The config, on the test's broker and under names of its own."""
        named = r'^(name = "|input_topics = \[")'
        config = tomllib.loads(re.sub(named, rf"\g<1>{self._prefix}-", text, flags=re.M))
        return toml_of(config | {"kafka": config.get("kafka", {}) | self._kafka})

    def _serve(self, *arguments):
        config = Path(arguments[-1]).absolute()
        if config in self.workers:
            self.workers[config].stop()
        log = Path(f"{uuid.uuid4().hex}.log").absolute()
        worker = self.workers[config] = Process([*arguments[:-1], config], log)
        until(lambda: "info: Reading " in worker.log or worker.code is not None)
        assert worker.code is None, worker.log

    def _run(self, *arguments):
        code, out, err = self._command(*arguments)
        assert code == 0, err
        for config in self.workers if arguments[0] in ("send", "replay") else ():
            until(lambda config=config: self._is_idle(config))
        return out

    def _is_idle(self, config):
        return json.loads(self._command("status", "--json", "-c", config)[1])["lag"] == 0


@pytest.fixture
def follow(command, tmp_path, monkeypatch, request):
    kafka = {}
    if request.node.get_closest_marker("kafka"):
        kafka = {"bootstrap_servers": request.getfixturevalue("kafka"), "partitions": 1}
    for folder in "config", "examples":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    reader = Reader(command, kafka)
    yield reader.follow
    for worker in reader.workers.values():
        worker.kill()


def _first_config(guide):
    blocks = _BLOCK.findall((ROOT / "docs/guides" / guide).read_text())
    return next(text for _, language, text in blocks if language == "toml")


def answers(text):
    return {each["id"]: each["prediction"] for each in map(json.loads, text.splitlines())}


@pytest.mark.kafka
def test_routing_tickets(follow):
    printed = follow("tickets.md")
    assert answers(printed["run"][0]) == {"n-3": "privacy"}
    assert "Coverage at each precision" in printed["evaluate"][0]
    assert answers(printed["watch"][0]) == {"n-1": "fraud", "n-2": None}
    assert "202 examples" in printed["status"][0]
    assert re.search(r"Threshold +0\.\d+", printed["status"][0])
    assert re.search(r"Coverage +50\.0%", printed["status"][0])


def test_flagging_fraud(follow, command):
    def average_precision(report):
        return float(re.search(r"Average precision +(\S+)", report)[1])

    printed = follow("fraud.md")
    assert "Thresholds for fraud" in printed["evaluate"][0]
    assert answers(printed["run"][0]) == {"m-1": "ok", "m-2": "fraud", "m-3": "fraud"}
    history = Counter(re.findall(r'"outcome": "(\w+)"', Path("history.jsonl").read_text()))
    for name in "ok", "fraud":  # one more of each, and so nothing of the blocked payment
        assert re.search(rf"^{name} +{history[name] + 1:,} ", printed["inspect"][0], re.MULTILINE)
    Path("raw.toml").write_text(re.sub(r"^card_.*", "", _first_config("fraud.md"), flags=re.M))
    without_counts = command("evaluate", "history.jsonl", "-c", "raw.toml")[1]
    assert average_precision(printed["evaluate"][0]) > 0.6 > 0.1 > average_precision(without_counts)


@pytest.mark.kafka
def test_changing_a_running_model(follow):
    printed = follow("changing.md")
    first, changed, compared = printed["status"]
    assert "53 unknown_class" in first
    assert "200 examples, 3 classes" in changed
    assert "body, pairs" in changed
    assert re.search(r"Examples +147\n.*^delivery +38 ", printed["inspect"][1], re.M | re.S)
    assert re.search(r"Examples +200 +200", compared)
    assert group_snapshot(load_config(Path("live.toml"))).model().examples == 347
    assert group_snapshot(load_config(Path("challenger.toml"))).model().examples == 400


@pytest.mark.kafka
def test_tenants_and_label_fields(follow):
    printed = follow("tenants.md")
    first = list(map(json.loads, printed["watch"][0].splitlines()))
    found = [(each["tenant"], each["prediction"]) for each in first]
    assert found == [("acme", "billing"), ("globex", "finance"), ("initech", None)]
    targets = json.loads(printed["watch"][1].splitlines()[-1])["targets"]
    assert [each["prediction"] for each in targets.values()] == ["billing", "high"]
    _, acme, restored, erased = printed["inspect"]
    assert "Label field priority" in acme and "finance" not in acme
    assert re.search(r"^acme +6 .*\nglobex +4 ", restored, re.MULTILINE)
    assert "globex" in erased and "acme" not in erased
