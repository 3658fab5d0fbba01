"""Synthetic embeddings, and the scores that the formula gives them."""

import math

import numpy as np

FEATURES = {"v": "vector"}
PLAIN = {"refine": False}


def examples(n, dimensions=24, classes=3, seed=0):
    """Each class scatters around a direction of its own. The norms vary too."""
    centres = np.random.default_rng(dimensions).normal(size=(classes, dimensions))
    rng = np.random.default_rng(seed)
    vectors = centres[np.arange(n) % classes] + rng.normal(size=(n, dimensions))
    vectors = (vectors * rng.uniform(0.1, 10, (n, 1))).astype(np.float32)
    return [{"v": v, "label": f"c{i % classes}"} for i, v in enumerate(vectors.tolist())]


def unit(vector):
    return np.array(vector) / np.linalg.norm(vector)


def expected_scores(taught, vector):
    total, scores = sum(event.get("w", 1) for event in taught), {}
    for label in {event["label"] for event in taught}:
        own = [event for event in taught if event["label"] == label]
        direction = unit(sum(event.get("w", 1) * unit(event["v"]) for event in own))
        prior = sum(event.get("w", 1) for event in own) / total
        scores[label] = math.log(prior) + 20 * direction @ unit(vector)
    return scores
