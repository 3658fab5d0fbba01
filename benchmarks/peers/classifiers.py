"""Each peer as its documentation uses it: JSON bytes in, score, JSON bytes out, learn."""

import heapq
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import orjson

TOP_K = 3
SKLEARN_BATCH = 1000
_WORD = re.compile(r"\w+")


def words_of(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))


def river_model(text: bool) -> Any:
    from river import feature_extraction, naive_bayes

    if text:
        return feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB()
    return naive_bayes.GaussianNB()


def message(id: int, probabilities: dict[str, float]) -> dict[str, Any]:
    top = heapq.nlargest(TOP_K, probabilities.items(), key=itemgetter(1))
    return {"id": id, "prediction": top[0][0] if top else None, "probabilities": dict(top)}


def river(values: list[bytes], classes: list[str]) -> Iterator[bytes]:
    model = river_model(b'"text"' in values[0])
    for value in values:
        event = orjson.loads(value)
        id, label = event.pop("id"), event.pop("label")
        yield orjson.dumps(message(id, model.predict_proba_one(event)))
        model.learn_one(event, label)


def vowpal_wabbit(values: list[bytes], classes: list[str], options: str = "") -> Iterator[bytes]:
    """One-against-all. It publishes the class alone, with no scores."""
    from vowpalwabbit import Workspace

    workspace = Workspace(f"--oaa {len(classes)} --quiet {options}")
    numbers = {label: number for number, label in enumerate(classes, 1)}
    for value in values:
        event = orjson.loads(value)
        features = "| " + words_of(event["text"])
        prediction = classes[workspace.predict(features) - 1]
        yield orjson.dumps({"id": event["id"], "prediction": prediction})
        workspace.learn(f"{numbers[event['label']]} {features}")
    workspace.finish()


def scikit_learn(values: list[bytes], classes: list[str]) -> Iterator[bytes]:
    """Out-of-core learning. A batch is scored before any of it is learned."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import MultinomialNB

    # Each partial_fit costs classes times features, so the default of 2^20 would be far slower.
    vectorizer = HashingVectorizer(n_features=2**14, alternate_sign=False, norm=None)
    model = MultinomialNB(alpha=0.1)
    for start in range(0, len(values), SKLEARN_BATCH):
        events = list(map(orjson.loads, values[start : start + SKLEARN_BATCH]))
        counts = vectorizer.transform([event["text"] for event in events])
        if start:
            scores = model.predict_proba(counts)
            best = (-scores).argsort(axis=1)[:, :TOP_K]
            for event, row, top in zip(events, scores, best.tolist(), strict=True):
                yield orjson.dumps(message(event["id"], {classes[c]: float(row[c]) for c in top}))
        else:
            yield from (orjson.dumps(message(event["id"], {})) for event in events)
        model.partial_fit(counts, [event["label"] for event in events], classes=classes)
