"""The examples in config/ work as their comments say."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "config"
EXAMPLES = {
    "tickets.jsonl": (200, ["fraud", "shipping", "billing", "fraud", "shipping"]),
    "payments.csv": (300, ["ok", "fraud", "ok"]),
    "machines.jsonl": (150, ["healthy", "failing"]),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(command, tmp_path, monkeypatch, name):
    monkeypatch.setenv("STREAMNB_STATE__DIR", str(tmp_path))
    events, (examples, answers) = FOLDER / name, EXAMPLES[name]
    config = events.with_suffix(".toml")
    code, out, err = command("run", events, "-c", config)
    assert code == 0 and "0 dead letters" in err
    assert [json.loads(line)["prediction"] for line in out.splitlines()] == answers
    summary = json.loads(command("inspect", "--json", "-c", config)[1])
    assert summary["examples"] == examples
    quality = summary["quality"]["overall"]
    assert quality["accuracy"] > quality["majority_baseline"]


def test_every_example_is_run():
    assert {path.stem for path in FOLDER.glob("*.toml")} == {Path(name).stem for name in EXAMPLES}
