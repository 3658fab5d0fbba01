"""An online naive Bayes classifier that runs as a Kafka service."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamnb.errors import BadEvent, Fatal

__all__ = ["BadEvent", "Classifier", "Fatal", "Prediction", "TargetedPrediction"]

if TYPE_CHECKING:
    from streamnb.classifier.classifier import Classifier
    from streamnb.output.schema import Prediction, TargetedPrediction
else:
    # Every command imports this package, and most of them need neither numpy nor numba.
    _HOMES = {
        "Classifier": "streamnb.classifier.classifier",
        "Prediction": "streamnb.output.schema",
        "TargetedPrediction": "streamnb.output.schema",
    }

    def __getattr__(name: str) -> type:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
