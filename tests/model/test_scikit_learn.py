"""Log scores equal scikit-learn's `predict_joint_log_proba`."""

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

from tests.datasets import ADULT_COLUMNS, adult
from tests.support import Stream

GAUSSIAN = {"type": "number", "shrinkage": 0}
WORDS = ["ant", "bee", "cat", "dog"]


def log_scores(features, examples, probes):
    """(probes, classes), with the classes in sorted order."""
    stream = Stream(features, events={"weight": "weight"})
    predictions = stream.feed([*examples, *probes])
    return np.array([[s for _, s in sorted(p["log_scores"].items())] for p in predictions])


def columns(row):
    return dict(zip(WORDS, row, strict=True))


def sentence(row):
    return {"x": "".join(f"{word} " * n for word, n in columns(row).items()) + "."}


@pytest.mark.parametrize(
    ("oracle", "features", "values", "event_of"),
    [
        (BernoulliNB(), dict.fromkeys(WORDS, "binary"), 2, columns),
        (BernoulliNB(alpha=0.3), {"x": {"type": "binary", "alpha": 0.3}}, 2, lambda r: {"x": r}),
        (CategoricalNB(), dict.fromkeys(WORDS, "category"), 6, columns),
        (MultinomialNB(alpha=0.1), {"x": "counts"}, 5, lambda row: {"x": columns(row)}),
        (MultinomialNB(alpha=0.1), {"x": "text"}, 5, sentence),
        (GaussianNB(var_smoothing=0), dict.fromkeys(WORDS, GAUSSIAN), 1000, columns),
    ],
    ids=["binary", "binary list", "category", "counts", "text", "number"],
)
def test_each_family_with_weights(oracle, features, values, event_of):
    random = np.random.default_rng(0)
    x, y = random.integers(values, size=(300, 4)), random.choice(["a", "b", "c"], 300)
    weights = random.uniform(0.1, 3, 300)
    events = list(map(event_of, x.tolist()))
    examples = [e | {"label": y[i], "weight": weights[i]} for i, e in enumerate(events)]
    expected = oracle.fit(x, y, sample_weight=weights).predict_joint_log_proba(x)
    np.testing.assert_allclose(log_scores(features, examples, events), expected, 0, 1e-9)


def test_a_mixed_model_on_adult():
    examples = adult()
    y = [example["label"] for example in examples]
    numbers, categories = (
        np.array([[e[n] for e in examples] for n, kind in ADULT_COLUMNS.items() if kind == wanted])
        for wanted in ("number", "category")
    )
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in categories]).T
    gaussian, categorical = GaussianNB(var_smoothing=0).fit(numbers.T, y), CategoricalNB()
    expected = (
        gaussian.predict_joint_log_proba(numbers.T[:2000])
        + categorical.fit(codes, y).predict_joint_log_proba(codes[:2000])
        - categorical.class_log_prior_
    )
    features = {n: GAUSSIAN if kind == "number" else kind for n, kind in ADULT_COLUMNS.items()}
    probes = [example | {"label": None} for example in examples[:2000]]
    np.testing.assert_allclose(log_scores(features, examples, probes), expected, 1e-12, 1e-9)
