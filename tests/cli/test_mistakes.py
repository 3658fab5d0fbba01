"""Slips that a user makes, and what they are told."""

from pathlib import Path

import pytest

from streamnb import Classifier
from tests.support import encoded, write_config

FEATURES = '[features]\nt = "text"\n'


@pytest.fixture
def rows(tmp_path):
    def rows(*labels):
        path = tmp_path / "rows.jsonl"
        events = [{"id": id, "t": "a", "label": label} for id, label in enumerate(labels)]
        path.write_bytes(b"\n".join(map(encoded, events)))
        return path

    return rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[features]", "features: name at least one"),
        (FEATURES + "top_k = 3", "features.top_k: it belongs under [output]"),
        (FEATURES + "[model]\ntop_k = 3", "it belongs under [output]"),
        (FEATURES + "[http]\nlisten = 9464", "a host and port"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_config(command, tmp_path, text, message):
    (tmp_path / "c.toml").write_text(f'name = "a"\n{text}')
    code, _, errors = command("schema", "-c", tmp_path / "c.toml")
    assert code == 1 and message in errors


@pytest.mark.parametrize("name", ["run", "evaluate"])
def test_labels_that_differ_by_a_full_stop(command, tmp_path, rows, name):
    config = write_config(tmp_path, {"t": "text"})
    code, _, errors = command(name, rows(">50K", "other", ">50K."), "-c", config)
    assert code == 0 and "`>50K` and `>50K.` are separate classes" in errors


def test_settings_that_need_a_time(command, tmp_path, rows):
    timed = {"model": {"half_life": "1d"}, "labels": {"window": "1d", "default": "ok"}}
    _, _, errors = command("run", rows("a"), "-c", write_config(tmp_path, {"t": "text"}, **timed))
    assert "nothing was forgotten" in errors and "no window ends" in errors


def test_restoring_another_models_snapshot(command, tmp_path):
    Classifier({"other": "text"}).save(tmp_path / "s")
    config = write_config(tmp_path, {"t": "text"}, kafka={"bootstrap_servers": "127.0.0.1:1"})
    code, _, errors = command("restore", tmp_path / "s", "-c", config)
    assert code == 1 and "none of this config's features" in errors


def test_a_state_folder_that_may_not_be_read_is_not_an_empty_one(
    command, tmp_path, rows, monkeypatch
):
    def refuse(path):  # no file mode keeps root out
        raise PermissionError(13, "Permission denied", str(path))

    config = write_config(tmp_path, {"t": "text"})
    assert command("run", rows("a"), "-c", config)[0] == 0
    monkeypatch.setattr(Path, "iterdir", refuse)
    code, output, errors = command("run", rows(None), "--no-learn", "-c", config)
    assert (code, output) == (1, "") and "Permission denied" in errors


def test_a_misspelt_feature(command, tmp_path, rows):
    def run(features):
        return command("run", rows("a"), "-c", write_config(tmp_path, features))

    assert run({"t": "text", "u": "text"})[0] == 0
    code, _, errors = run({"tt": "text"})
    assert code == 1 and "none of this config's features" in errors
    code, _, errors = run({"t": "text", "uu": "text"})
    assert code == 0 and "'u' is not in the config" in errors


def test_a_listed_class_keeps_the_configs_spelling(command, tmp_path, rows):
    config = write_config(tmp_path, {"t": "text"}, model={"classes": ["ok", "fraud"]})
    assert '"prediction":"ok"' in command("run", rows("OK", None), "-c", config)[1]
