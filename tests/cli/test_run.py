"""`streamnb run`. It runs in this process, unless a test is about signals, pipes or exit codes."""

import math
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from streamnb.cli import app
from streamnb.errors import Fatal
from streamnb.state import store
from tests.support import encoded, streamnb, strict_json, write_config

RED, BLUE, PROBE = {"t": "red", "label": "a"}, {"t": "blue", "label": "b"}, {"t": "red"}
LATE = {"events": {"time": "time", "retract": "undo"}, "labels": {"window": "1h"}}


class Project:
    """A folder with a config."""

    def __init__(self, folder):
        self.folder, self.store = folder, store.Store(folder / "state" / "test")
        self.configure()

    def configure(self, features=None, **sections):
        self.config = write_config(self.folder, features or {"t": "text"}, **sections)

    def file(self, events, name="events.jsonl"):
        (self.folder / name).write_bytes(b"".join(encoded(event) + b"\n" for event in events))
        return self.folder / name

    def invoke(self, *arguments):
        arguments = ["run", "-c", *map(str, (self.config, *arguments))]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def run(self, events, *options):
        """The predictions."""
        return list(map(strict_json, self.invoke(self.file(events), *options).stdout.splitlines()))

    def examples(self):
        return self.run([PROBE], "--no-learn")[0]["model"]["examples"]

    def snapshots(self):
        return {path.name: path.read_bytes() for path in self.store.paths()}

    @contextmanager
    def process(self, source):
        command = [sys.executable, "-m", "streamnb", "run", "-c", self.config, source]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize(
    ("kind", "rows", "product"),
    [
        ("binary", "0,1,0,c\n0,0,1,c\n1,0,1,\n", 0.0625),
        ("bits", "0101,101,00,c\n0111,111,00,c\n0011,101,00,\n", 0.005625),
    ],
)
def test_the_worked_examples(project, kind, rows, product):
    project.configure(dict.fromkeys(["f1", "f2", "f3"], kind))
    (project.folder / "rows.csv").write_text("f1,f2,f3,label\n" + rows)
    prediction = strict_json(project.invoke(project.folder / "rows.csv").stdout)
    assert prediction["log_scores"] == {"c": pytest.approx(math.log(product), abs=1e-12)}
    assert prediction["source"] == {"line": 4}


def test_a_second_run_goes_on_from_the_first(project):
    project.run([RED, BLUE])
    assert (
        project.run([RED, PROBE])[0] | {"source": {"line": 4}}
        == (project.run([RED, BLUE, RED, PROBE], "--fresh")[0])
    )
    assert project.examples() == 3


@pytest.mark.parametrize("sections", [{}, LATE], ids=["no window", "window"])
def test_no_learn_scores_every_row_and_changes_nothing(project, sections):
    project.configure(**sections)
    project.run([RED])
    before = project.snapshots()
    predictions = project.run([BLUE, BLUE], "--no-learn")
    assert [(p["prediction"], p["label"]) for p in predictions] == [("a", "b")] * 2
    assert project.snapshots() == before


def test_a_changed_type_is_refused_until_a_fresh_start(project):
    project.run([RED, BLUE])
    project.configure({"t": "category"})
    with pytest.raises(Fatal, match="Feature 't' was learned with type = 'text'"):
        project.run([RED])
    project.run([RED], "--fresh")
    assert project.examples() == 1


def test_events_and_labels_wait_from_one_run_to_the_next(project):
    project.configure(**LATE)
    project.run([PROBE | {"id": 1}, {"id": 2, "label": "b"}])
    project.run([{"id": 1, "label": "a"}, PROBE | {"id": 2}])
    assert project.examples() == 2
    (prediction,) = project.run([{"id": 1, "label": "c"}, {"id": 2, "undo": True}, PROBE])
    assert list(prediction["log_scores"]) == ["c"]


@pytest.mark.parametrize(
    ("ahead", "runs", "joined"), [(1.5, 3, 1), (1000, 1, 1), (2.5, 2, 0)], ids=str
)
def test_an_id_goes_once_two_saves_are_an_hour_past_its_window(project, ahead, runs, joined):
    project.configure(**LATE)
    later = [PROBE | {"time": 1.7e9 + 3600 * ahead}] * 70
    project.run([PROBE | {"id": 1, "time": 1.7e9}, *later])
    for _ in range(runs - 1):
        project.run(later)
    project.run([{"id": 1, "label": "a", "time": 1.7e9 + 60}, PROBE])
    assert project.examples() == joined


def test_a_fresh_start_drops_what_was_pending(project):
    project.configure(**LATE)
    project.run([PROBE | {"id": 1}])
    project.run([{"id": 1, "label": "a"}], "--fresh")
    assert project.examples() == 0


@pytest.mark.parametrize("options", [(), ("--fresh",)])
def test_a_correction_takes_back_nothing_that_a_damaged_snapshot_took_with_it(project, options):
    project.configure(**LATE)
    project.run([RED | {"id": 1}])
    project.run([RED | {"id": 2}], *options)
    project.store.paths()[0].write_bytes(b"damaged")
    (prediction,) = project.run([{"id": 2, "label": "b"}, PROBE])
    assert list(prediction["log_scores"]) == ["a", "b"]


def test_a_folder_of_damaged_snapshots_is_not_taken_for_an_empty_one(project):
    project.run([RED])
    project.store.paths()[0].write_bytes(b"damaged")
    with pytest.raises(Fatal, match=r"Every snapshot in .* is damaged"):
        project.run([RED])


def test_a_save_cut_off_between_its_two_files_is_finished_by_the_next_run(project, monkeypatch):
    project.configure(**LATE)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "publish", lambda partial: 1 / 0)
        project.run([RED | {"id": 1}])
    assert project.run([RED | {"id": 1}, PROBE])[0]["model"]["examples"] == 1


@pytest.mark.parametrize("options", [(), ("--fresh",)])
def test_a_run_that_fails_on_its_second_file_leaves_the_state_as_it_was(project, options):
    project.configure(**LATE)
    project.run([PROBE | {"id": 1}])
    with pytest.raises(Fatal, match=r"absent\.jsonl"):
        project.run([RED | {"id": 1}, BLUE], project.folder / "absent.jsonl", *options)
    (prediction,) = project.run([{"id": 1, "label": "c"}, PROBE])
    assert list(prediction["log_scores"]) == ["c"]


def test_an_unmatched_label_is_reported_with_its_own_file(project):
    project.configure(**LATE)
    labels = project.file([{"id": 1, "label": "a", "time": 0}], "labels.jsonl")
    result = project.invoke(labels, project.file([PROBE | {"time": 7200}]))
    assert "labels.jsonl: line 1: unmatched_label: " in result.stderr


def test_a_bad_row_is_a_line_on_standard_error_and_the_run_goes_on(project):
    result = streamnb("run", project.file([RED, {"t": 5}, PROBE]).name, cwd=project.folder)
    assert (result.returncode, strict_json(result.stdout)["prediction"]) == (0, "a")
    assert "events.jsonl: line 2: wrong_type: t: expected text, got 5\n" in result.stderr


def test_no_usable_row_is_a_failure_that_changes_nothing(project):
    project.run([RED])
    result = streamnb("run", "--fresh", project.file([{"t": 5}]), cwd=project.folder)
    assert (result.returncode, result.stdout, project.examples()) == (1, "", 1)
    assert result.stderr.endswith("error: No row was usable.\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_an_interrupted_run_over_a_file_leaves_the_state_as_it_was(project, number):
    project.configure(**LATE, output={"predict_labelled": True}, state={"snapshot_every": "1ms"})
    project.run([PROBE | {"id": "held"}])
    before = project.snapshots()
    with project.process(project.file([RED | {"id": id} for id in range(20_000)])) as process:
        for _ in range(5000):  # the rest cannot be written until it is read
            assert process.stdout.readline()
        process.send_signal(number)
        process.communicate()
    assert process.returncode != 0 and project.snapshots() == before
    (prediction,) = project.run([{"id": 0, "label": "b"}, {"id": "held", "label": "c"}, PROBE])
    assert list(prediction["log_scores"]) == ["c"]


def answer(process, events):
    process.stdin.write(b"".join(encoded(event) + b"\n" for event in events))
    process.stdin.flush()
    return strict_json(process.stdout.readline())["prediction"]


def test_standard_input_is_answered_at_once_and_saved_on_sigterm(project):
    with project.process("-") as process:
        assert answer(process, [PROBE]) is None
        assert answer(process, [RED, PROBE]) == "a"
        process.terminate()
        assert process.wait() == 0
    assert project.examples() == 1


def test_standard_input_is_saved_while_it_is_quiet(project):
    project.configure(state={"snapshot_every": "200ms"})
    with project.process("-") as process:
        for examples in 1, 2:
            assert answer(process, [RED, PROBE]) == "a"
            deadline = time.monotonic() + 20
            while len(project.store.paths()) < examples and time.monotonic() < deadline:
                time.sleep(0.02)
    assert project.examples() == 2
