"""Vectors from files, frames and arrays, and what the commands say of them."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from streamnb import Classifier
from streamnb.sklearn import StreamNB
from tests.cli.conftest import command  # noqa: F401
from tests.infer.support import Inferred, save
from tests.support import write_config
from tests.vectors.support import FEATURES, examples, expected_scores

TAUGHT = examples(90)
X = np.array([event["v"] for event in TAUGHT], np.float32)
LABELS = [event["label"] for event in TAUGHT]
PROBE = {"v": examples(1, seed=1)[0]["v"]}
EXPECTED = approx(expected_scores(TAUGHT, PROBE["v"]), abs=1e-5)
PANDAS = pd.DataFrame({"v": list(X), "label": LABELS})
POLARS = pl.DataFrame({"v": X, "label": LABELS})
SAVERS = {
    "lists.parquet": PANDAS.to_parquet,
    "arrays.parquet": POLARS.write_parquet,
    "numpy.csv": lambda path: PANDAS.to_csv(path, index=False),
    "lists.csv": lambda path: pd.DataFrame(TAUGHT).to_csv(path, index=False),
    "lists.jsonl": lambda path: POLARS.write_ndjson(path),
}


@pytest.mark.parametrize("given", [PANDAS, POLARS, POLARS.to_arrow(), PANDAS.to_dict("records")])
def test_frames_and_arrays(given):
    classifier = Classifier(FEATURES)
    classifier.learn(given)
    copy = pickle.loads(pickle.dumps(classifier))
    assert copy.predict({"v": np.array(PROBE["v"])}).log_scores == EXPECTED


@pytest.mark.parametrize(("features", "given"), [("vector", X), (None, POLARS.drop("label"))])
def test_scikit_learn(features, given):
    estimator = StreamNB(features).fit(given, LABELS)
    assert estimator.score(given, LABELS) == 1
    assert [each.type for each in estimator.classifier_._config.features.values()] == ["vector"]


@pytest.mark.parametrize("name", SAVERS)
def test_init_and_train_on_a_file(command, tmp_path, name):  # noqa: F811
    SAVERS[name](tmp_path / name)
    inferred = Inferred(tmp_path / name)
    assert inferred.features == {"v": {"type": "vector", "dimensions": 24}}
    assert command("train", "-c", tmp_path / "streamnb.toml", tmp_path / name)[0] == 0
    assert Classifier.load(inferred.config.state_dir).predict(PROBE).log_scores == EXPECTED


def test_init_takes_a_few_measurements_for_no_embedding(tmp_path):
    rows = [row | {"at": row["v"][:3], "levels": list(map(abs, row["v"]))} for row in TAUGHT]
    assert list(Inferred(save(tmp_path, rows)).features) == ["v"]


def test_the_commands_that_describe_a_model(command, tmp_path):  # noqa: F811
    config, file = write_config(tmp_path, FEATURES), save(tmp_path, TAUGHT)
    assert command("train", "-c", config, file)[0] == 0
    described = json.loads(command("inspect", "-c", config, "--json")[1])["features"]["v"]
    assert (described["type"], described["values"]) == ("vector", 24)
    assert command("evaluate", "-c", config, file, "--report", tmp_path / "report.html")[0] == 0
    assert '"maxItems": 16384' in command("schema", "-c", config)[1]
