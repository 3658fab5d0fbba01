"""The README and each guide, followed as written, on a real broker."""

import csv
import json
import re
import shlex
import shutil
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from streamnb.config import load_config
from streamnb.operations.group import group_snapshot
from tests.monitoring.running import until
from tests.operating.reader import BLOCK, ROOT, Reader, check_installing

PAGES = ["README.md", *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/guides/*.md"))]


@pytest.fixture
def follow(command, kafka, tmp_path, monkeypatch):
    """In a folder that has what a fresh clone has."""
    shutil.copytree(ROOT / "config", tmp_path / "config", ignore=shutil.ignore_patterns("state"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with closing(Reader(command, {"bootstrap_servers": kafka, "partitions": 1})) as reader:
        for config in Path("config").glob("*.toml"):
            reader.save_config(config, config.read_text())
        yield reader.follow


def _first_config(page):
    blocks = BLOCK.findall((ROOT / page).read_text())
    return next(text for _, language, text in blocks if language == "toml")


def _export_tickets():
    """The README's reader brings a file of their own."""
    tickets = map(json.loads, Path("config/tickets.jsonl").read_text().splitlines())
    with Path("tickets.csv").open("w", newline="") as file:
        rows = [[each["id"], each["body"], each.get("label")] for each in tickets]
        csv.writer(file).writerows([["id", "body", "team"], *rows])


def answers(text):
    return {each["id"]: each["prediction"] for each in map(json.loads, text.splitlines())}


@pytest.mark.parametrize("page", PAGES)
def test_no_command_goes_untried(page):
    """A `Reader` runs the `sh` blocks. So a page needs one, and no command may stand elsewhere."""
    assert f'follow("{page}")' in Path(__file__).read_text()
    text = (ROOT / page).read_text()
    others = [block for _, language, block in BLOCK.findall(text) if language != "sh"]
    prose = BLOCK.sub("", text)
    assert not re.search(r"^ *streamnb ", "".join(others), re.MULTILINE)
    assert not re.search(r"(`|^    )streamnb \w+ [^`]", prose, re.MULTILINE)
    for line in re.findall(r"`((?:make|pip) [^`]+)`", prose):
        check_installing(*shlex.split(line))


@pytest.mark.kafka
def test_the_readme(follow):
    _export_tickets()
    printed = follow("README.md")
    [watcher] = printed["watch"]
    until(lambda: watcher.log.count('"prediction"') == 5)
    assert Path("config/state").is_dir()
    assert "<html" in Path("report.html").read_text()
    assert "200 examples, 3 classes" in printed["status"][0]


@pytest.mark.kafka
@pytest.mark.usefixtures("files")  # the embedding model
def test_routing_tickets(follow):
    printed = follow("docs/guides/tickets.md")
    assert answers(printed["run"][0]) == {"n-3": "privacy"}
    assert "Coverage at each precision" in printed["evaluate"][0]
    assert answers(printed["watch"][0]) == {"n-1": "fraud", "n-2": None}
    assert "202 examples" in printed["status"][0]
    assert re.search(r"Threshold +0\.\d+", printed["status"][0])
    assert re.search(r"Coverage +50\.0%", printed["status"][0])


@pytest.mark.kafka
def test_flagging_fraud(follow, command):
    def average_precision(report):
        return float(re.search(r"Average precision +(\S+)", report)[1])

    printed = follow("docs/guides/fraud.md")
    assert "Thresholds for fraud" in printed["evaluate"][0]
    assert answers(printed["run"][0]) == {"m-1": "ok", "m-2": "fraud", "m-3": "fraud"}
    history = Counter(re.findall(r'"outcome": "(\w+)"', Path("history.jsonl").read_text()))
    for name in "ok", "fraud":  # one more of each, and so nothing of the blocked payment
        assert re.search(rf"^{name} +{history[name] + 1:,} ", printed["inspect"][0], re.MULTILINE)
    assert group_snapshot(load_config(Path("fraud.toml"))).model().examples == history.total() + 2
    config = _first_config("docs/guides/fraud.md")
    Path("raw.toml").write_text(re.sub(r"^card_.*", "", config, flags=re.M))
    without_counts = command("evaluate", "history.jsonl", "-c", "raw.toml")[1]
    assert average_precision(printed["evaluate"][0]) > 0.6 > 0.1 > average_precision(without_counts)


@pytest.mark.kafka
def test_changing_a_running_model(follow):
    printed = follow("docs/guides/changing.md")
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
    printed = follow("docs/guides/tenants.md")
    first = list(map(json.loads, printed["watch"][0].splitlines()))
    found = [(each["tenant"], each["prediction"]) for each in first]
    assert found == [("acme", "billing"), ("globex", "finance"), ("initech", None)]
    targets = json.loads(printed["watch"][1].splitlines()[-1])["targets"]
    assert [each["prediction"] for each in targets.values()] == ["billing", "high"]
    _, acme, restored, erased = printed["inspect"]
    assert "Label field priority" in acme and "finance" not in acme
    assert re.search(r"^acme +6 .*\nglobex +4 ", restored, re.MULTILINE)
    assert "globex" in erased and "acme" not in erased
