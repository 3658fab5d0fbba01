"""Evaluating a model for each tenant, and for each of several label fields."""

import json
import random
from collections import Counter

import pytest

from tests.cli.conftest import command  # noqa: F401
from tests.evaluation.support import FEATURES, evaluate, fed, synthetic
from tests.support import strict_json, write_config

TENANTS = {"tenant": "shop"}
FIGURES = "examples", "accuracy", "log_loss", "majority_baseline", "previous_label_baseline"


def shops():
    """Their ids overlap, and the second's labels have nothing to do with its features."""
    draw = random.Random(0)
    first = [event | {"shop": "a"} for event in synthetic(400)]
    noise = (draw.choice(["rare", "other", "COMMON"]) for _ in range(200))
    second = [e | {"shop": "b", "label": x} for e, x in zip(synthetic(200), noise, strict=True)]
    return sorted(first + second, key=lambda event: event["id"])


def of_shop(name, **sections):
    return evaluate([event for event in shops() if event["shop"] == name], **sections)


@pytest.mark.parametrize("labels", [{}, {"window": "1h"}])
@pytest.mark.parametrize("size", [7, 1000])
def test_the_figures_are_those_of_each_tenant_alone_added_up(size, labels):
    result = evaluate(shops(), size=size, events=TENANTS, labels=labels)
    a, b = of_shop("a"), of_shop("b")
    assert (result["examples"], result["repeats"]) == (600, 0)
    for figure in "accuracy", "majority_baseline", "previous_label_baseline":
        assert result[figure] == pytest.approx((2 * a[figure] + b[figure]) / 3)
    sizes = Counter(event["label"].lower() for event in shops())
    assert {x.lower(): row["examples"] for x, row in result["classes"].items()} == sizes
    worst = [(row["tenant"], row["accuracy"]) for row in result["tenants"]["worst"]]
    assert worst == [("b", b["accuracy"]), ("a", a["accuracy"])]
    middling = result["classes"]["middling"]["average_precision"]
    assert middling == pytest.approx(a["classes"]["middling"]["average_precision"])
    surest = max(a["confident_mistakes"] + b["confident_mistakes"], key=lambda m: m["probability"])
    first = result["confident_mistakes"][0]
    assert (first["id"], first["label"]) == (surest["id"], surest["label"]) and first["tenant"]


def test_past_200_classes_there_is_no_average_precision():
    events = [{"shop": n % 150, "x": n, "label": f"c{n % 300}"} for n in range(900)]
    result = evaluate(events, events=TENANTS)
    assert (result["examples"], len(result["classes"]), result["tenants"]["count"]) == (
        900,
        300,
        150,
    )
    assert "average_precision" not in result["classes"]["c0"]


def test_each_label_field_has_the_figures_of_a_config_with_it_alone():
    events = [event | {"sign": event["x"] > 0} for event in synthetic(300)]
    events[5:5] = [events[0] | {"sign": None}, events[200] | {"label": None}]  # ids come again
    both = fed(events, events={"label": ["label", "sign"]}).finish("TRUE")
    for result in both:
        alone = evaluate(events, events={"label": result["target"]})
        assert [result[key] for key in (*FIGURES, "repeats")] == [
            alone[key] for key in (*FIGURES, "repeats")
        ]
    assert [result["rare_class"]["label"] for result in both] == ["rare", "true"]


def test_the_command(command, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, FEATURES, events=TENANTS | {"label": ["label", "sign"]})
    events = [event | {"sign": event["x"] > 0} for event in shops()] + [{"shop": "a", "x": "?!"}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, events)))
    code, out, err = command("evaluate", "in.jsonl", "--report", "all.html")
    assert (code, out.count("The least accurate of 2 tenants")) == (0, 2), err
    assert out.count("1 dead letter") == (tmp_path / "all.html").read_text().count("1 dead l") == 1
    alone = strict_json(command("evaluate", "in.jsonl", "--tenant", "b", "--json")[1])["targets"]
    assert [alone["label"][key] for key in FIGURES] == [of_shop("b")[key] for key in FIGURES]
    assert alone["label"]["dead_letters"]["total"] == 0
    assert 'No usable row of the tenant "c"' in command("evaluate", "in.jsonl", "--tenant", "c")[2]
    twice = "-c", "streamnb.toml", "-c", "./streamnb.toml"
    compared = strict_json(command("evaluate", "in.jsonl", *twice, "--json")[1])["targets"]
    assert [each["accuracy_gain"] for each in compared.values()] == [0, 0]
