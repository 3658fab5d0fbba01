import pytest

from streamnb.errors import Fatal
from streamnb.files import read_file
from streamnb.infer import sample
from tests import datasets
from tests.infer.support import Inferred, rows_of, save
from tests.support import streamnb, strict_json


def colour(rng, *_):
    return rng.choice(["red", "green", "blue"])


def test_run_takes_the_printed_config_unchanged(tmp_path):
    path = tmp_path / "Tickets 2024.csv"
    rows = [f"{i};{row['signal']:.2f};{row['label']}" for i, row in enumerate(rows_of(60))]
    lines = ["Nr;Größe;Art", *rows, "60;1.25;"]
    path.write_text("\n".join(lines).replace(".", ","), encoding="cp1252")
    made = streamnb("init", path, "--label", "art")
    assert 'name = "tickets-2024"' in made.stdout
    assert '"Größe" = { type = "number" }' in made.stdout
    (tmp_path / "streamnb.toml").write_text(made.stdout, encoding="utf-8")
    ran = streamnb("run", path, cwd=tmp_path)
    prediction = strict_json(ran.stdout)
    assert (prediction["id"], prediction["model"]["examples"]) == ("60", 60)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_odd_names_stay_text(tmp_path, suffix):
    names = ['say "hi"', "a.b", "x\n[kafka]", "esc\x1b[31m\x7f", "# 名前 = 😀", "type", "a\\b"]
    rows = rows_of(50, **dict.fromkeys(names, colour), **{"same\nname = 1": lambda *_: "x"})
    inferred = Inferred(save(tmp_path, rows, suffix))
    assert list(inferred.config.features) == ["signal", *names]
    assert all(line.isprintable() for line in inferred.text.split("\n"))
    assert inferred.evaluate()["examples"] == 50


def test_columns_that_a_config_cannot_name_are_left_out(tmp_path):
    path = tmp_path / "sample.csv"
    rows = (
        f"{row['signal']},{row['label']},{i % 3},{i % 4},{i % 5}" for i, row in enumerate(rows_of())
    )
    path.write_text("\n".join(["signal,label,twice,twice,", *rows]))
    inferred = Inferred(path)
    assert list(inferred.features) == ["signal", "twice"]
    assert inferred.evaluate()["examples"] == 400


@pytest.mark.parametrize(
    ("suffix", "spell", "is_time"),
    [
        ("csv", lambda i: f"{i % 28 + 1}/3/2024", True),
        ("csv", lambda i: f"{i % 12 + 1}/3/2024", False),
        ("jsonl", lambda i: f"{i % 28 + 1}/3/2024", False),
        ("csv", lambda i: "soon" if i == 33 else f"2024-03-{i % 28 + 1:02}", False),
    ],
)
def test_a_time_is_set_only_if_every_row_can_be_read_with_it(tmp_path, suffix, spell, is_time):
    inferred = Inferred(save(tmp_path, rows_of(60, when=lambda r, i, _: spell(i)), suffix))
    assert ("time" in inferred.events, list(inferred.features)) == (is_time, ["signal"])
    assert inferred.evaluate()["examples"] == 60


def test_an_id_that_is_an_object_costs_no_rows(tmp_path):
    inferred = Inferred(save(tmp_path, rows_of(60, id=lambda r, i, _: {"oid": f"a{i}"})))
    assert (inferred.events["id"], inferred.evaluate()["examples"]) == ("id.oid", 60)


def test_labels_in_rows_of_their_own_turn_the_window_on(tmp_path):
    events = rows_of(60, case_id=lambda r, i, _: f"c{i}")
    labels = [{"case_id": event["case_id"], "label": event.pop("label")} for event in events]
    inferred = Inferred(save(tmp_path, events + labels))
    assert (list(inferred.features), inferred.evaluate()["examples"]) == (["signal"], 60)


@pytest.mark.parametrize("limit", [("MOST_KEPT", 100), ("MOST_BYTES", 4000)])
def test_the_sample_is_bounded_and_spans_a_sorted_file(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sample, *limit)
    path = save(tmp_path, [{"label": f"class {i // 500}", "n": i} for i in range(2000)])
    kept = sample.take_sample(read_file(path)).documents
    assert 80 <= len(kept) <= 140
    assert len({row["label"] for row in kept}) == 4
    assert kept == sorted(kept, key=lambda row: row["n"])


def test_a_misspelt_class_is_pointed_out(tmp_path):
    rows = rows_of()
    rows[5]["label"] = "fruad"
    assert '"fruad" may mean "fraud"' in Inferred(save(tmp_path, rows)).text


@pytest.mark.parametrize(
    ("rows", "label", "message"),
    [
        (rows_of(), "lable", 'no field "lable"; the nearest is "label"'),
        (rows_of(), "signal", "an id, an amount or free text"),
        ([{"label": None, "x": 1}] * 2, "label", "always empty"),
        ([{"label": ["a"], "x": 1}] * 2, "label", "holds a list"),
        ([{"label": {"0": "a", "1": "b"}, "x": {"0": 1, "1": 2}}], "label", "one JSON object"),
        ([[[1, "a"], [2, "b"]]], "label", "No row was usable.*object"),
        ([{"label": "a", "x": 1}, {"label": "b", "x": 1}], "label", "x: always the same value"),
        ([], "label", "no rows"),
    ],
)
def test_a_hopeless_sample_is_refused_with_the_cause(tmp_path, rows, label, message):
    with pytest.raises(Fatal, match=message):
        Inferred(save(tmp_path, rows), label=label)


@pytest.mark.parametrize(
    ("file", "label", "columns", "rows", "accuracy"),
    [
        ("sms_spam/SMSSpamCollection", "label", ["label", "text"], 5574, 0.98),
        ("adult/adult.data", "label", [*datasets.ADULT_COLUMNS, "label"], 32_561, 0.863),
        ("elec2/elec.csv", "class", None, 45_312, 0.91),
        ("telco/telco.csv", "Churn", None, 7043, 0.79),
    ],
)
def test_public_data_is_read_whole_and_well(tmp_path, file, label, columns, rows, accuracy):
    result = Inferred(datasets.data_file(file), tmp_path, label, columns).evaluate()
    assert result["examples"] == rows
    assert result["accuracy"] >= accuracy


def test_banking77_is_text_though_it_is_sorted_by_class(tmp_path):
    inferred = Inferred(datasets.data_file("banking77/train.csv"), tmp_path, "category")
    assert inferred.features["text"]["type"] == "text"
    assert "77 classes" in inferred.text
    assert inferred.config.model.half_life is None
