"""Compiling every kernel ahead of need: before a worker joins its group, or into an image."""

from collections.abc import Callable

from streamnb.config import Config
from streamnb.engine import Engine

_FEATURES = {
    "text": ({"type": "text", "ngrams": 2, "max_values": 1}, "two words"),
    "number": ({"type": "number"}, 1.0),
    "binary": ({"type": "binary"}, True),
}


def warm_up(pulse: Callable[[], None] = lambda: None) -> None:
    for name, (feature, value) in _FEATURES.items():
        pulse()
        settings = {"name": "warm-up", "features": {name: feature}, "model": {"half_life": 1}}
        engine = Engine(Config.model_validate(settings))
        events = [{name: value, "label": "a"}] * 130 + [{name: value}]  # enough for a new epoch
        engine.classify(events)
        _ = engine.model.temperature


if __name__ == "__main__":
    warm_up()
