"""The mistakes that the model was surest of. Many of them are wrong labels."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Raw

from streamnb.compiled.arrays import NONE
from streamnb.pipeline.router import Pass

SHOWN = 10
_KEPT = 20 * SHOWN  # since corrections may take some back
_LONGEST_VALUE = 200


class _Example(NamedTuple):
    tenant: str
    id: str | None
    label: str
    prediction: str
    features: tuple[tuple[str, str], ...]


class ConfidentMistakes:
    def __init__(self) -> None:
        self._kept: dict[_Example, tuple[float, str | None, int | None]] = {}
        """Each with its probability, file and line."""
        self._least = 0.0

    def add(self, done: Pass, lines: Sequence[int], files: Sequence[str]) -> None:
        """`lines` and `files` are those of the pass's events, if they are known."""
        outcome, labels = done.outcome, done.model.classes.labels
        rows, verdicts = outcome.judged.rows, outcome.judged.verdicts
        wrong = np.flatnonzero((verdicts.choices != verdicts.actual) & (verdicts.choices != NONE))
        shares = np.exp(outcome.judged.distributions[wrong, verdicts.choices[wrong]])
        given = ~np.isnan(verdicts.losses[wrong])
        for k, share in zip(wrong[given].tolist(), shares[given].tolist(), strict=True):
            fresh = verdicts.signs[k] > 0
            if share < self._least or (fresh and share == self._least):
                continue
            id, values, row = outcome.event(int(rows[k]))
            features = tuple((name, _excerpt(x)) for name, x in values.items() if x is not None)
            label, prediction = labels[verdicts.actual[k]], labels[verdicts.choices[k]]
            example = _Example(done.key.tenant, id, label, prediction, features)
            if not fresh:
                self._kept.pop(example, None)
            elif row != NONE and lines:
                self._kept.setdefault(example, (share, files[row], lines[row]))
            else:
                self._kept.setdefault(example, (share, None, None))
            if len(self._kept) > 2 * _KEPT:
                self._kept = dict(self._surest(_KEPT))
                self._least = min(share for share, _, _ in self._kept.values())

    def report(self) -> list[dict[str, Any]]:
        return [
            {
                "label": example.label,
                "prediction": example.prediction,
                "probability": share,
                "id": example.id,
                "file": file,
                "line": line,
                "features": dict(example.features),
            }
            | ({"tenant": example.tenant} if example.tenant else {})
            for example, (share, file, line) in self._surest(SHOWN)
        ]

    def _surest(self, count: int) -> list[tuple[_Example, tuple[float, str | None, int | None]]]:
        return sorted(self._kept.items(), key=lambda item: -item[1][0])[:count]


def _excerpt(value: Any) -> str:
    if isinstance(value, Raw):
        value = bytes(value).decode()
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
