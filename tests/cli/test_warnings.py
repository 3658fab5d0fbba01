"""What `run`, `train` and `evaluate` say when the config or the rows are not what they seem."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import strict_json, write_config

REPORT = Path(__file__).parents[1] / "reports/json-field-never-present"
COMMANDS = "run", "train", "evaluate"
FEATURES = {"body": "text", "channel": "category"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, FEATURES)


def write(events, name="input.jsonl"):
    Path(name).write_text("".join(json.dumps(event) + "\n" for event in events))
    return name


def tickets(numbers, label="label"):
    classes = "billing", "shipping", "fraud"
    return [{"body": f"w{n % 3} n{n}", "channel": "web", label: classes[n % 3]} for n in numbers]


def warnings(result):
    lines = [line.removeprefix("warning: ") for line in result[2].splitlines() if "warning" in line]
    return [line for line in lines if not line.startswith("Accuracy")]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_feature_that_never_comes_is_named_with_its_near_match(command, name):
    shutil.copy(REPORT / "streamnb.toml", ".")
    assert warnings(command(name, REPORT / "input.jsonl")) == [
        'The field "body" (a feature) was in 0 of 600 events. Did you mean "Body"?'
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_so_is_the_label_also_if_few_events_have_it(command, name):
    events = [{"body": "x", "channel": "web"}] * 300 + tickets(range(3), "Label")
    said = 'The field "label" (events.label) was in 0 of 303 events. Did you mean "Label"?'
    assert said in command(name, write(events))[2]


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(
    ("event", "match"),
    [({"ticket": {"body": "x"}}, "ticket.body"), ({"boddy": "x"}, "boddy"), ({"z": 1}, None)],
)
def test_the_match_is_given_when_no_row_is_usable(command, name, event, match):
    code, _, err = command(name, write([event | {"label": "a"}]))
    assert code == 1
    assert (
        '"body" (a feature) was in 0 of 1 event.' + f' Did you mean "{match}"?' * bool(match) in err
    )
    assert ("Did you mean" in err) == bool(match)


def test_fields_that_may_well_be_absent_are_named_only_with_a_match(command, tmp_path):
    write_config(tmp_path, FEATURES, events={"weight": "weight", "retract": "undo"})
    assert warnings(command("run", write(tickets(range(30))))) == []
    (warning,) = warnings(command("run", write([{"body": "x", "channel": "web", "Weight": 2}])))
    assert '"weight" (events.weight)' in warning


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(
    ("sections", "said"),
    [
        (
            {"output": {"thresholds": {"frauds": 0.2}}},
            ['"frauds" in output.thresholds', '"fraud"?'],
        ),
        (
            {"model": {"aliases": {"shiping": "post"}}},
            ['"shiping" in model.aliases', '"shipping"?'],
        ),
        ({"model": {"aliases": {"fraud": "biling"}}}, ['"biling" in model.aliases', '"billing"?']),
        (
            {"model": {"aliases": {"cards": "billing"}}},
            ['"cards" in model.aliases', "30 examples."],
        ),
    ],
)
def test_a_class_that_never_occurs_is_named(command, tmp_path, name, sections, said):
    write_config(tmp_path, FEATURES, **sections)
    (warning,) = warnings(command(name, write(tickets(range(30)))))
    assert said[0] in warning and warning.endswith(said[1])


def test_an_alias_that_has_done_its_work_is_not_named(command, tmp_path):
    sections = {"model": {"aliases": {"Shipping": "post"}}, "output": {"thresholds": {"post": 0.5}}}
    write_config(tmp_path, FEATURES, **sections)
    assert warnings(command("train", write(tickets(range(30))))) == []
    assert warnings(command("train", write(tickets([30])))) == []


@pytest.mark.parametrize("name", ["train", "run"])
def test_learning_the_same_rows_again(command, name):
    assert warnings(command(name, write(tickets(range(60))))) == []
    assert warnings(command(name, write(tickets(range(60, 120)), "more.jsonl"))) == []
    (warning,) = warnings(command(name, "input.jsonl"))
    assert warning.startswith("The model had learned all of these examples before")
    assert warnings(command(name, "input.jsonl", "--fresh")) == []


@pytest.mark.parametrize("options", [[], ["--shuffle"]])
@pytest.mark.parametrize(("start", "share"), [(0, 1), (45, 0.25), (60, None)])
def test_testing_a_snapshot_on_rows_that_trained_it(command, options, start, share):
    command("train", write(tickets(range(60))))
    test = write(tickets(range(start, start + 60)), "test.jsonl")
    result = command("evaluate", test, "--snapshot", "state/test", "--json", *options)
    assert strict_json(result[1])["learned_before"] == share
    assert ("so the figures flatter it" in result[2]) == bool(share)


@pytest.mark.parametrize(("first", "examples"), [("train", 120), ("run", 60)])
def test_with_a_window_run_warns_of_just_the_rows_that_count_twice(command, first, examples):
    write_config(Path(), FEATURES, labels={"window": "1h"})
    path = write(event | {"id": n} for n, event in enumerate(tickets(range(60))))
    command(first, path)
    _, _, log = command("run", path)
    assert f"holds {examples} examples" in log
    assert ("count twice" in log) == (examples == 120)


def test_run_says_how_many_labels_still_lack_their_events(command):
    write_config(Path(), FEATURES, labels={"window": "1h"})
    events = [event | {"id": n} for n, event in enumerate(tickets(range(3)))]
    command("train", write(events))
    assert "yet for 3 labels" in command("run", write({"id": n, "label": "a"} for n in range(3)))[2]
    assert "yet for 1 label." in command("run", write(events[:2]))[2]
    assert "No event has come" not in command("run", write(events[2:]))[2]


def test_tenants_that_were_saved_as_floats_are_pointed_out(command):
    write_config(Path(), FEATURES, events={"tenant": "account"})
    Path("rows.csv").write_text("account,body,channel,label\n,a,b,x\n1.0,a,b,x\n2.0,a,b,y\n")
    assert command("train", "rows.csv")[2].count('is not the same as "1"') == 1


@pytest.mark.parametrize("arguments", [["run"], ["train"], ["evaluate", "--shuffle"]], ids=str)
def test_a_bad_row_of_a_table_is_reported_in_any_order(command, arguments):
    Path("rows.csv").write_text("body,channel,label\nhi,web,a\nshort,row\nbye,web,b\n")
    code, out, log = command(*arguments, "rows.csv")
    assert code == 0 and "invalid_row" in out + log
