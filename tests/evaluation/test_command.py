import json
from pathlib import Path

import pytest

from streamnb.cli import evaluate as command
from streamnb.errors import Fatal
from tests.evaluation.support import FEATURES, synthetic
from tests.support import streamnb, strict_json, write_config


@pytest.fixture
def events(tmp_path):
    write_config(tmp_path, FEATURES)
    path = tmp_path / "events.jsonl"
    rows = synthetic(200, ["[bold]ok[/]", "\x1b[2J:smile:"])
    path.write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"x": "[red]"}]))
    return path


def test_json_over_a_file_and_a_pipe_touches_no_state(events, tmp_path):
    done = streamnb("evaluate", events.name, "-", "--json", cwd=tmp_path, input=events.read_text())
    result = strict_json(done.stdout)
    assert (done.returncode, done.stderr, result["examples"]) == (0, "", 400)
    places = [(letter["file"], letter["line"]) for letter in result["dead_letters"]["first"]]
    assert places == [("events.jsonl", 201), ("stdin", 201)]
    assert {path.name for path in tmp_path.iterdir()} == {"streamnb.toml", "events.jsonl"}


def test_the_terminal_shows_labels_as_text(events, tmp_path, capsys):
    command.evaluate([events], tmp_path / "streamnb.toml", report=tmp_path / "report.html")
    out = capsys.readouterr().out
    for part in ["[bold]ok[/]", r"\x1b[2J:smile:", "Calibration error", "1 wrong_type", '"[red]"']:
        assert part in out
    assert "\x1b" not in out
    assert "Confusion matrix" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("report", "message"),
    [("events.jsonl", "overwrite"), ("missing/report.html", "folder is missing"), (".", "folder")],
)
def test_a_report_that_cannot_be_written_is_refused(events, tmp_path, report, message):
    with pytest.raises(Fatal, match=message):
        command.evaluate([events], tmp_path / "streamnb.toml", report=tmp_path / report)


def test_a_missing_matplotlib_is_named_before_the_run(events, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    with pytest.raises(Fatal, match=r"\.\[report\]"):
        command.evaluate([Path("absent.csv")], tmp_path / "streamnb.toml", report=tmp_path / "r")
