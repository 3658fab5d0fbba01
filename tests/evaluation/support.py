import random

from streamnb.evaluation.run import Evaluation
from streamnb.files import Rows
from tests.support import config_of, encoded

FEATURES = {"x": "number", "text": "text"}


def synthetic(n=600, labels=("common", "middling", "rare")):
    rng, events = random.Random(0), []
    for i in range(n):
        (k,) = rng.choices(range(len(labels)), [2.5**-k for k in range(len(labels))])
        words = [f"cue{k}" if rng.random() < 0.1 else f"w{rng.randrange(30)}" for _ in range(5)]
        events.append({"id": i, "x": rng.gauss(k, 1), "text": " ".join(words), "label": labels[k]})
    return events


def fed(rows, features=FEATURES, snapshot=None, size=250, shuffle=False, **sections):
    evaluation = Evaluation(config_of(features, **sections), ["events.jsonl"], snapshot, shuffle)
    for start in range(0, len(rows), size):
        batch = list(map(encoded, rows[start : start + size]))
        evaluation.feed(0, Rows(list(range(start + 1, start + 1 + len(batch))), batch))
    return evaluation


def evaluate(*arguments, **options):
    [result] = fed(*arguments, **options).finish()
    return result
