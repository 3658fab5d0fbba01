"""Synthetic payments, whose fraud shows in the amount, the hour and a pair of countries."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks.report import row, table
from streamnb import Classifier

LEARNED, TESTED = 80_000, 20_000
_COUNTRIES = 12
_FIRST_MIDNIGHT, _DAYS = 1_767_225_600, 90
_RAW = {"amount": "number", "at": "number", "card": "category", "ip": "category"}
_DERIVED = _RAW | {"at": "time", "route": {"type": "category", "fields": ["card", "ip"]}}

Columns = dict[str, np.ndarray]


def _payments() -> tuple[Columns, np.ndarray]:
    """2% are fraud, which favours tiny and large amounts, the night, and an address abroad."""
    random, n = np.random.default_rng(0), LEARNED + TESTED
    fraud = random.random(n) < 0.02

    def sign(if_fraud: float, otherwise: float) -> np.ndarray:
        return random.random(n) < np.where(fraud, if_fraud, otherwise)

    extreme = random.lognormal(random.choice([0.3, 6.0], n), 0.4)
    amount = np.where(sign(0.7, 0.02), extreme, random.lognormal(3.5, 0.9, n))
    hour = np.where(sign(0.6, 0.04), random.normal(2, 1.5, n), random.normal(14, 4, n)) % 24
    day = np.arange(n) * _DAYS // n
    at = _FIRST_MIDNIGHT + (24 * day + hour) * 3600
    card, elsewhere = random.integers(_COUNTRIES, size=(2, n))
    ip = np.where(sign(0.75, 0.05), elsewhere, card)
    columns = {"amount": amount.round(2), "at": at.round(), "card": card, "ip": ip}
    order = at.argsort()
    return {name: column[order] for name, column in columns.items()}, fraud[order]


def _streamnb(columns: Columns, fraud: np.ndarray, features: Any, refine: bool) -> list[float]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    events = [dict(zip(columns, values, strict=True)) for values in rows]
    labels = np.where(fraud, "fraud", "ok").tolist()
    model = Classifier(features, model={"refine": refine})
    model.learn(events[n] | {"label": labels[n]} for n in range(LEARNED))
    return [each.probabilities["fraud"] for each in model.predict(events[LEARNED:])]


def _boosting(columns: Columns, fraud: np.ndarray) -> np.ndarray:
    matrix = np.column_stack(list(columns.values()))
    categories = [name in ("card", "ip", "route") for name in columns]
    model = HistGradientBoostingClassifier(categorical_features=categories, random_state=0)
    return model.fit(matrix[:LEARNED], fraud[:LEARNED]).predict_proba(matrix[LEARNED:])[:, 1]


def compare() -> None:
    raw, fraud = _payments()
    derived = raw | {"at": raw["at"] // 3600 % 24, "route": raw["card"] * _COUNTRIES + raw["ip"]}
    scores = {
        title: [_streamnb(raw, fraud, features, refine) for features in (_RAW, _DERIVED)]
        for title, refine in (("streamnb", True), ("streamnb, `refine = false`", False))
    }
    with threadpool_limits(1):  # on a busy machine, its threads spin while they wait for each other
        boosted = [_boosting(columns, fraud) for columns in (raw, derived)]
    table(
        f"Synthetic payments: average precision on {TESTED:,}, after learning {LEARNED:,}",
        *("Classifier", "Raw amount, time and countries", "With the hour and the pair"),
    )
    for title, both in (scores | {"scikit-learn's gradient boosting": boosted}).items():
        row(title, *(f"{average_precision_score(fraud[LEARNED:], each):.2f}" for each in both))
