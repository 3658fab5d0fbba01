import json
import re
from pathlib import Path

import pytest
from rich.console import Console

from streamnb.cli import evaluate as command
from streamnb.cli.summary import rendered
from streamnb.errors import Fatal
from streamnb.evaluation.terminal import print_result
from streamnb.operations.summary import summarise
from tests.evaluation.support import FEATURES, evaluate, synthetic
from tests.support import Stream, streamnb, strict_json, toml_of, write_config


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
    assert (done.returncode, result["rows"], result["examples"]) == (0, 402, 200)
    assert done.stderr.startswith("warning: Left out 200 rows whose id had been tested")
    places = [(letter["file"], letter["line"]) for letter in result["dead_letters"]["first"]]
    assert places == [("events.jsonl", 201), ("stdin", 201)]
    assert {path.name for path in tmp_path.iterdir()} == {"streamnb.toml", "events.jsonl"}


def test_a_terminal_that_has_only_ascii_gets_escapes(tmp_path):
    write_config(tmp_path, FEATURES)
    rows = "\n".join(map(json.dumps, synthetic(50, ["café", "tea"])))
    done = streamnb("evaluate", "-", cwd=tmp_path, input=rows, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and r"caf\xe9" in done.stdout


def test_the_terminal_lists_the_largest_classes_and_says_how_many_there_are(capsys):
    rows = [{"text": "hello", "label": f"team-{n % 120:03}"} for n in range(220)]
    print_result(evaluate(rows))
    out = " ".join(capsys.readouterr().out.split())
    assert re.findall(r"team-(\d+) 2 ", out) == [f"{n:03}" for n in range(100)]
    assert "team-100 1 " not in out and "The 100 largest of 120" in out


def test_the_terminal_shows_labels_as_text(events, tmp_path, capsys):
    command.evaluate([events], [tmp_path / "streamnb.toml"], report=tmp_path / "report.html")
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
        command.evaluate([events], [tmp_path / "streamnb.toml"], report=tmp_path / report)


def test_a_missing_matplotlib_is_named_before_the_run(events, tmp_path, monkeypatch):
    monkeypatch.setattr("streamnb.cli.results.find_spec", lambda name: None)
    with pytest.raises(Fatal, match=r"\.\[report\]"):
        command.evaluate([Path("absent.csv")], [tmp_path / "streamnb.toml"], report=tmp_path / "r")


@pytest.fixture
def configs(tmp_path):
    """The first reads one of the two features, and the second both."""
    paths = [tmp_path / "text.toml", tmp_path / "both.toml"]
    for path, features in zip(paths, [{"text": "text"}, FEATURES], strict=True):
        path.write_text(toml_of({"name": "test", "features": features}))
    return paths


def test_two_configs_are_compared_on_the_rows_that_both_can_use(configs, tmp_path):
    good = synthetic(labels=["a", "b"])
    rows = [*good[:300], {"x": "much", "text": "w1", "label": "a"}, {"x": 1, "label": "b"}]
    text = "".join(json.dumps(row) + "\n" for row in rows + good[300:])
    options = ["-c", "text.toml", "-c", "both.toml", "--json"]
    done = streamnb("evaluate", "-", *options, cwd=tmp_path, input=text)
    comparison = strict_json(done.stdout)
    alone = evaluate(good, {"text": "text"}), evaluate(good)
    for result, expected in zip(comparison["configs"], alone, strict=True):
        assert (result["left_out"], result["dead_letters"]["total"]) == (1, 1)
        assert result["confusion"] == expected["confusion"]
    assert comparison["accuracy_gain"] == alone[1]["accuracy"] - alone[0]["accuracy"]
    assert 0.01 < comparison["accuracy_margin"] < 0.05
    assert "both.toml: 1 dead letter" in done.stderr


def test_a_comparison_on_the_terminal_and_the_page(events, configs, tmp_path, capsys):
    command.evaluate([events], configs, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for shown in " ".join(capsys.readouterr().out.split()), page:
        assert "points more accurate, give or take" in shown
        assert r"\x1b[2J:smile:" in shown and "\x1b" not in shown
    assert page.count("<svg") == 3


def test_three_configs_are_refused(events, configs):
    with pytest.raises(Fatal, match="3 times"):
        command.evaluate([events], [*configs, configs[0]])


@pytest.mark.parametrize("output", [{}, {"min_probability": 0.8}])
def test_the_terminal_and_inspect_show_coverage_if_anything_was_withheld(output, capsys):
    stream = Stream(FEATURES, output=output)
    stream.feed(synthetic(200))
    Console().print(*rendered(summarise(Path("absent/snapshot"), stream.snapshot())))
    inspected = capsys.readouterr().out
    result = evaluate(synthetic(200), output=output)
    print_result(result)
    for shown in inspected, capsys.readouterr().out:
        figures = dict(re.findall(r"^(Precision|Coverage) +([\d.]+%)", shown, re.MULTILINE))
        expected = {key: f"{result[key.lower()]:.1%}" for key in ("Precision", "Coverage")}
        assert figures == (expected if output else {})
