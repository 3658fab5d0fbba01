"""`Classifier` as other libraries expect one: labels come apart from events, in their own type."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamnb.classifier.classifier import Classifier, Event, Section
from streamnb.classifier.objects import plain
from streamnb.compiled.arrays import Floats
from streamnb.errors import Reason
from streamnb.events.decode import Events
from streamnb.fields.values import scalar
from streamnb.pipeline.router import Pass, Router
from streamnb.text.normal_form import normalised

COUNTS, VECTOR = "counts", "vector"
"""In place of a table of features: the whole of each input is one bag of counts, or one vector."""

_NAMES = {"id": "_id", "label": "_label", "weight": "_weight"}  # so that no input column has them


class _Lenient(Router):
    """Those libraries want an answer for every row, so one with no features gets the prior."""

    def read(self, *arguments: Any, **options: Any) -> Events:
        events = super().read(*arguments, **options)
        empty = [row for row, fault in events.faults.items() if fault.reason is Reason.NO_FEATURES]
        if not empty:
            return events
        events.usable[empty] = events.featured[empty] = True
        faults = {row: fault for row, fault in events.faults.items() if not events.usable[row]}
        return replace(events, faults=faults)


class Supervised(Classifier):
    _ROUTER = _Lenient

    def __init__(self, features: Mapping[str, Any], model: Section, time: str | None) -> None:
        super().__init__(features, events=_NAMES | {"time": time}, model=model, output={"top_k": 0})
        if self._config.model.aliases:
            raise ValueError("model.aliases would rename your labels. Map them before learning.")
        self._texts: dict[Hashable, str] = {}
        self._labels: dict[str, Hashable] = {}  # by the key of their class

    @property
    def feature_fields(self) -> list[str]:
        return self._config.feature_fields

    def example(self, event: Event, label: Hashable, weight: float | None) -> Event:
        if label not in self._texts:
            self._register(label)
        return {**event, _NAMES["label"]: self._texts[label], _NAMES["weight"]: weight}

    def distributions(self, events: Sequence[Event]) -> dict[Any, Floats]:
        """For every label that has been learned, its probability for each event."""
        passes: list[Pass] = []
        list(self._scored(events[0] if len(events) == 1 else events, passes.append))
        parts = list(map(self._by_slot, passes))
        labels = [self._labels[self._key(name)] for name in self._learned()]
        return dict(zip(labels, np.hstack(parts), strict=False)) if parts else {}

    def _learned(self) -> list[str]:
        models = self._learner.models
        return models.to_read(models.only_key).classes.labels

    def _by_slot(self, done: Pass) -> Floats:
        """(slots + 1, events) The last row takes the padding."""
        rows, scores = done.outcome.predictions.scored, done.outcome.predictions.scores
        shares = np.zeros((len(done.model.classes) + 1, len(rows)))
        shares[scores.top[rows].T, np.arange(len(rows))] = scores.probabilities[rows].T
        return shares

    def _register(self, label: Hashable) -> None:
        text = scalar(plain(label))
        if text is None:
            raise ValueError(f"Expected a label, got {label!r}.")
        other = self._labels.setdefault(self._key(text), label)
        if other != label:
            raise ValueError(
                f"The labels {other!r} and {label!r} would be one class. Spell them alike or, if "
                'they differ only in case, pass model={"case_sensitive": True}.'
            )
        self._texts[label] = text

    def _key(self, text: str) -> str:
        return normalised(text, self._config.model.case_sensitive)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"texts": self._texts, "labels": self._labels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._texts, self._labels = state["texts"], state["labels"]
