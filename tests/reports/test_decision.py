"""Labels that once spoiled the decision. Each folder has a config and synthetic files."""

import csv
import json
from pathlib import Path

import numpy as np

from streamnb.config import load_config
from tests.support import Stream


class Report:
    def __init__(self, name, config="streamnb.toml"):
        self._folder = Path(__file__).parent / name
        tables = load_config(self._folder / config).model_dump(exclude_unset=True, mode="json")
        late = {"labels": {"window": "24h"}} if "labels" in tables else {}
        self._stream = Stream(tables["features"], events=tables.get("events", {}), **late)

    def rows(self, file):
        with (self._folder / file).open() as lines:
            return list(csv.DictReader(lines) if file.endswith(".csv") else map(json.loads, lines))

    def learn(self, *files):
        for file in files:
            self._stream.feed(self.rows(file))
        return self

    def ask(self, file):
        return self._stream.feed([row | {"label": None} for row in self.rows(file)])

    def accuracy(self, file):
        pairs = zip(self.ask(file), self.rows(file), strict=True)
        return np.mean([made["prediction"] == row["label"] for made, row in pairs])


def test_a_wrong_run_is_doubted_and_then_undone():
    report, spam = Report("wrong-run-not-undone"), []
    for file in "1-good.csv", "2-wrong.csv", "3-retract.csv":
        spam.append(sum(each["prediction"] == "spam" for each in report.learn(file).ask("ask.csv")))
    assert spam[0] >= 185 and spam[1] >= 165
    assert spam[2] == spam[0]


def test_downsampled_examples_with_weights_give_the_true_rate():
    live = Report("weights-miscalibrated").learn("train.csv").ask("live.jsonl")
    assert 0.01 / 1.5 < np.mean([each["probabilities"]["fraud"] for each in live]) < 0.015


def test_a_long_text_that_says_nothing_is_overruled_within_100_examples():
    assert Report("long-text-small-file").learn("train.csv").accuracy("test.csv") > 0.9


def test_a_burst_of_copies_of_one_message_costs_a_few_points():
    """It spoils the counts themselves: naive Bayes alone loses 17 points."""
    control = Report("duplicate-burst").learn("history.csv").accuracy("test.csv")
    burst = Report("duplicate-burst").learn("history.csv", "burst.csv").accuracy("test.csv")
    assert burst >= control - 0.06
