"""The classifier for River."""

from collections.abc import Mapping
from typing import Any, Literal

try:
    from river import base
except ImportError as error:
    error.add_note('In your clone of streamnb, run: pip install ".[river]"')
    raise

from streamnb.classifier.classifier import Event, Section
from streamnb.classifier.supervised import COUNTS, Supervised


class StreamNB(base.Classifier):
    """streamnb's classifier in River's terms.

    Args:
        features: The config file's `[features]` table, or "counts" for what `BagOfWords` gives.
        model: The config file's `[model]` table.
        time: The field that holds each example's time, for a half-life that is a duration.
    """

    def __init__(
        self,
        features: Mapping[str, Any] | Literal["counts"],
        model: Section = None,
        time: str | None = None,
    ) -> None:
        self.features, self.model, self.time = features, model, time
        table = {COUNTS: features} if isinstance(features, str) else features
        self.classifier = Supervised(table, model, time)

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Event, y: Any, w: float = 1.0) -> None:
        self.classifier.learn(self.classifier.example(self._event(x), y, w))

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        distributions = self.classifier.distributions([self._event(x)])
        return {label: shares.item() for label, shares in distributions.items()}

    def _event(self, x: Event) -> Event:
        named = {str(name): value for name, value in x.items()}
        return {COUNTS: named} if isinstance(self.features, str) else named
