"""Test-then-train accuracy and time of one peer. Arguments: its name, a file of features and
events, and any options for Vowpal Wabbit."""

import math
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import orjson

from benchmarks.peers.classifiers import river_model, words_of

Features = dict[str, str]
Examples = list[tuple[dict[str, Any], str]]
SEED = 0
_FIRST_FIT, _GROWTH = 10, 1.2  # examples before LightGBM's first fit, and from each to the next


def _test_then_train(model: Any, examples: Examples) -> Iterator[str | None]:
    for event, label in examples:
        yield model.predict_one(event)
        model.learn_one(event, label)


def _categories(features: Features) -> list[str]:
    return [name for name, kind in features.items() if kind == "category"]


class _MixedBayes:
    """River has no naive Bayes for numbers and categories together, so this adds up two."""

    def __init__(self, categories: list[str]) -> None:
        from river import naive_bayes

        self.categories = categories
        self.gaussian, self.multinomial = naive_bayes.GaussianNB(), naive_bayes.MultinomialNB()

    def _split(self, event: dict[str, Any]) -> tuple[dict[str, float], dict[str, int]]:
        numbers = {name: value for name, value in event.items() if name not in self.categories}
        return numbers, {f"{name}={event[name]}": 1 for name in self.categories}

    def learn_one(self, event: dict[str, Any], label: str) -> None:
        numbers, counts = self._split(event)
        self.gaussian.learn_one(numbers, label)
        self.multinomial.learn_one(counts, label)

    def predict_one(self, event: dict[str, Any]) -> str | None:
        numbers, counts = self._split(event)
        scores = self.gaussian.joint_log_likelihood(numbers)
        for label, score in self.multinomial.joint_log_likelihood(counts).items():
            scores[label] += score - math.log(self.gaussian.p_class(label))  # one prior, not two
        return max(scores, key=scores.get, default=None)


def bayes(features: Features, examples: Examples) -> Iterator[str | None]:
    categories = _categories(features)
    model = _MixedBayes(categories) if categories else river_model("text" in features)
    return _test_then_train(model, examples)


def tree(features: Features, examples: Examples) -> Iterator[str | None]:
    from river.tree import HoeffdingAdaptiveTreeClassifier

    model = HoeffdingAdaptiveTreeClassifier(nominal_attributes=_categories(features), seed=SEED)
    return _test_then_train(model, examples)


def forest(features: Features, examples: Examples) -> Iterator[str | None]:
    from river.forest import ARFClassifier

    model = ARFClassifier(nominal_attributes=_categories(features), seed=SEED)
    return _test_then_train(model, examples)


def lightgbm(features: Features, examples: Examples) -> Iterator[str | None]:
    """It is not online, so it is trained anew on all the past each time that has grown."""
    import numpy as np
    from lightgbm import LGBMClassifier

    categories = [list(features).index(name) for name in _categories(features)]
    rows = np.array([[event.get(name) for name in features] for event, _ in examples], object)
    for column in categories:
        rows[:, column] = np.unique(rows[:, column].astype(str), return_inverse=True)[1]
    rows, labels = rows.astype(float), [label for _, label in examples]
    known = _FIRST_FIT
    yield from [None, *labels[: known - 1]]
    while known < len(rows):
        following = rows[known : math.ceil(known * _GROWTH)]
        # With no penalty, its steps diverge where some of many classes are rare.
        model = LGBMClassifier(reg_lambda=1, n_jobs=1, random_state=SEED, verbose=-1)
        model.fit(rows[:known], labels[:known], categorical_feature=categories)
        yield from model.predict(following).tolist()
        known += len(following)


def vowpal_wabbit(features: Features, examples: Examples, options: str) -> Iterator[str | None]:
    from vowpalwabbit import Workspace

    spell = {
        "text": lambda name, value: words_of(value),
        "number": lambda name, value: f"{name}:{value}",
        "category": lambda name, value: f"{name}={'_'.join(value.split())}",
    }
    classes = sorted({label for _, label in examples})
    workspace = Workspace(f"--oaa {len(classes)} --quiet {options}")
    for event, label in examples:
        line = "| " + " ".join(spell[features[name]](name, value) for name, value in event.items())
        yield classes[workspace.predict(line) - 1]
        workspace.learn(f"{classes.index(label) + 1} {line}")
    workspace.finish()


def main(name: str, path: str, *options: str) -> None:
    features, events = orjson.loads(Path(path).read_bytes())
    examples = [
        ({name: event[name] for name in features if event[name] is not None}, event["label"])
        for event in events
    ]
    peer = {each.__name__: each for each in (bayes, tree, forest, lightgbm, vowpal_wabbit)}[name]
    if peer is forest:
        import_module("river.forest")  # which takes seconds, and is no part of the work
    began = time.process_time()
    predictions = zip(peer(features, examples, *options), examples, strict=True)
    accuracy = sum(given == label for given, (_, label) in predictions) / len(examples)
    micros = (time.process_time() - began) / len(examples) * 1e6
    print(orjson.dumps({"accuracy": accuracy, "micros": micros}).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
