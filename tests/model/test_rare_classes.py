"""Pooled smoothing, on synthetic payments of which one in a hundred is fraud."""

import numpy as np
from sklearn.metrics import average_precision_score

from tests.support import Stream


def payments(n=30_000, merchants=20_000):
    """The amount and the hour tell fraud apart. The merchant says nothing."""
    random = np.random.default_rng(0)
    fraud = random.random(n) < 0.01
    popularity = 1 / np.arange(1, merchants + 1)
    merchant = random.choice(merchants, n, p=popularity / popularity.sum()).tolist()
    amount, hour = random.normal(1.7 * fraud, size=(2, n)).tolist()
    return [
        {"amount": a, "hour": h, "merchant": m, "label": "fraud" if f else "ok"}
        for a, h, m, f in zip(amount, hour, merchant, fraud, strict=True)
    ]


def average_precision(events, **merchant):
    features = {"amount": "number", "hour": "number"}
    features |= {"merchant": {"type": "category", **merchant}} if merchant else {}
    later = Stream(features, output={"predict_labelled": True}).feed(events)[len(events) // 3 :]
    odds = [p["log_scores"]["fraud"] - p["log_scores"]["ok"] for p in later]
    return average_precision_score([p["label"] == "fraud" for p in later], odds)


def test_pooled_smoothing_restores_what_an_irrelevant_id_costs():
    events = payments()
    without = average_precision(events)
    uniform, pooled = (average_precision(events, smoothing=s) for s in ("uniform", "pooled"))
    print((without, uniform, pooled))
    assert uniform < 0.8 * without
    assert pooled > 0.97 * without
