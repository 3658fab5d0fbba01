"""Histories that once taught the wrong thing without a word. All are synthetic."""

import json
import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import command as command


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Work in a copy of a report's folder."""

    def report(name):
        shutil.copytree(Path(__file__).parent / name, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)

    return report


def test_a_retracted_event_is_not_learned_as_the_default(report, command):
    report("retracted-then-default")
    assert "holds 0 examples" in command("run", "input.jsonl")[2]


@pytest.mark.parametrize("verb", ["run", "train", "evaluate"])
def test_two_sources_that_number_their_rows_alike_are_reported(report, command, verb):
    report("ids-restart-with-window")
    _, out, log = command(verb, "jan.csv", "feb.csv")
    assert "400 events had the id of a held event" in " ".join((out + log).split())


@pytest.mark.parametrize("name", ["newest-first", "train-undoes-drift"])
@pytest.mark.parametrize("times", ['time = "created"', ""], ids=["with times", "without"])
def test_train_gives_the_model_that_evaluate_measured(report, command, name, times):
    report(name)
    if name == "newest-first" and not times:  # then only the file can tell the order
        head, *rows = Path("history.csv").read_text().splitlines()
        Path("history.csv").write_text("\n".join([head, *reversed(rows)]))
    config = 'name = "m"\n[features]\ntext = "text"\n[model]\nhalf_life = 100\n'
    Path("streamnb.toml").write_text(f'{config}[events]\nlabel = "team"\n{times}')
    measured = json.loads(command("evaluate", "history.csv", "--json")[1])
    command("train", "history.csv")
    [snapshot] = Path("state/m").glob("*.snapshot")
    tested = json.loads(command("evaluate", "next.csv", "--snapshot", snapshot, "--json")[1])
    trained = json.loads(command("inspect", "--json")[1])["quality"]["overall"]
    assert tested["accuracy"] > 0.98
    assert trained["accuracy"] == pytest.approx(measured["accuracy"])
