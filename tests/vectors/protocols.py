"""How accuracy is measured with text and its embedding, for the tests and the benchmarks alike."""

import random
from collections import Counter

import numpy as np

from streamnb.embedding.embedder import open_embedder
from streamnb.embedding.model_files import find_model
from tests.datasets import clinc150
from tests.protocols import Marks, engine_for, frozen, marks
from tests.support import Stream

MODEL = "Xenova/all-MiniLM-L6-v2"
TEXT, VECTOR = {"text": "text"}, {"vector": "vector"}
BOTH = TEXT | VECTOR
NEW_CLASSES = 10

_vectors = {}  # by text


def embedded(events):
    """The events, each with the vector of its text. No text is embedded twice."""
    if new := list({event["text"].strip() for event in events} - _vectors.keys()):
        _vectors.update(zip(new, open_embedder(find_model(MODEL), 128).embed(new), strict=True))
    return [event | {"vector": _vectors[event["text"].strip()].tolist()} for event in events]


def first_of_each_class(events, count):
    seen = Counter()
    return [e for e in events if seen.update([e["label"]]) or seen[e["label"]] <= count]


def drawn(seed):
    """CLINC150's training set in a random order."""
    events = clinc150()
    return random.Random(seed).sample(events, len(events))


def after_learning(features, taught, asked):
    engine = engine_for(None, features)
    marks(engine, embedded(taught))
    return marks(frozen(engine), embedded(asked))


def few_examples(features, count, seed, every=1):
    """On CLINC150's test set, or every so many of its rows, after this many examples a class."""
    taught = first_of_each_class(drawn(seed), count)
    return after_learning(features, taught, clinc150("test")[::every])


def new_classes(features, counts, seed):
    """A model has learned all of CLINC150 but ten classes, which then get a few examples each.

    For each of the ascending counts: how it does on the test rows of those ten, and on the others.
    """
    events, tests = drawn(seed), embedded(clinc150("test"))
    new = random.Random(seed).sample(sorted({event["label"] for event in events}), NEW_CLASSES)
    late = [event for event in events if event["label"] in new]
    is_new = np.array([event["label"] in new for event in tests])
    engine, taught, found = engine_for(None, features), [], []
    marks(engine, embedded([event for event in events if event["label"] not in new]))
    for count in counts:
        further = [event for event in first_of_each_class(late, count) if event not in taught]
        marks(engine, embedded(further))
        taught += further
        whole = marks(frozen(engine), tests)
        found.append([Marks(*(part[rows] for part in whole)) for rows in (is_new, ~is_new)])
    return found


def withheld_as_unfamiliar(features, taught, *groups):
    """The share of each group of events whose familiarity is below the default of 0.05."""
    prepared = embedded if VECTOR.keys() & features.keys() else list
    stream = Stream(features)
    stream.feed(prepared(taught))
    unlabelled = [[event | {"label": None} for event in prepared(group)] for group in groups]
    return [np.mean([p["familiarity"] < 0.05 for p in stream.feed(each)]) for each in unlabelled]
