"""Time one classifier over one file of events. Arguments: its name, the file, any options."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

LEAST_SECONDS = 1.0


def streamnb(values: list[bytes], classes: list[str], data_set: str) -> Iterator[bytes]:
    from benchmarks.streams import offline_for
    from streamnb.pipeline.engine import BATCH_ROWS
    from tests.datasets import FEATURES

    offline = offline_for(FEATURES[data_set], output={"predict_labelled": True, "top_k": 3})
    for start in range(0, len(values), BATCH_ROWS):
        batch = values[start : start + BATCH_ROWS]
        yield from offline.process(batch, range(start, start + len(batch))).predictions


def python_api(values: list[bytes], classes: list[str]) -> Iterator[bytes]:
    """One event a call, as River is used."""
    import msgspec

    from streamnb import Classifier

    model = Classifier({"text": "text"}, output={"top_k": 3})
    for event in map(msgspec.json.decode, values):
        given = model.predict(event)
        yield msgspec.json.encode(
            {"id": given.id, "prediction": given.prediction, "probabilities": given.probabilities}
        )
        model.learn(event)


def main(name: str, path: str, *options: str) -> None:
    classify = {"streamnb": streamnb, "python_api": python_api}.get(name)
    if classify is None:
        from benchmarks.peers import classifiers

        classify = getattr(classifiers, name)
    values = Path(path).read_bytes().splitlines()
    labels = [json.loads(value)["label"] for value in values]
    classes = sorted(set(labels))
    list(classify(values[:1200], classes, *options))  # imports and compiled code
    began, on_the_clock, spent, events = time.process_time(), time.perf_counter(), 0.0, 0
    while spent < LEAST_SECONDS:  # each pass starts with an empty model
        predictions = list(classify(values, classes, *options))
        spent, events = time.process_time() - began, events + len(values)
    wall = (time.perf_counter() - on_the_clock) / events * 1e6
    right = sum(json.loads(p)["prediction"] == y for p, y in zip(predictions, labels, strict=True))
    micros, accuracy = spent / events * 1e6, right / len(values)
    print(json.dumps({"micros": micros, "wall": wall, "accuracy": accuracy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
