"""Compiling every kernel ahead of need: before a worker joins its group, or into an image."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from streamnb.config import Config
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.state.lesson import parts_of

_FEATURES: dict[str, tuple[dict[str, Any], Any]] = {
    "text": ({"type": "text", "ngrams": 2, "max_values": 1}, "two wörds"),
    "category": ({"type": "category"}, "one"),
    "number": ({"type": "number"}, 1.0),
    "binary": ({"type": "binary"}, True),
    "bits": ({"type": "bits"}, "01"),
    "vector": ({"type": "vector"}, [1.0, 2.0]),
}
_SECTIONS = {"model": {"half_life": 1}, "labels": {"window": "1h"}}


def warm_up(pulse: Callable[[], None] = lambda: None) -> None:
    """Scores with explanations and without are two types, so a last round has none."""
    for name, explain in [*dict.fromkeys(_FEATURES, 1).items(), ("category", 0)]:
        pulse()
        feature, value = _FEATURES[name]
        own = {"name": "warm-up", "features": {name: feature}, "output": {"explain": explain}}
        config = Config.model_validate(own | _SECTIONS)
        events = [{name: value, "label": label} for label in "ab" * 65]  # enough for a new epoch
        router = Router(config)
        router.read([b"{}".ljust(1000)])  # long enough to have its depth checked
        with closing(Offline(router)) as offline:
            offline.observe = lambda done: parts_of(done.model, done.outcome)
            offline.process([*events, {name: value}], range(len(events) + 1))
        model = router.models.only
        _ = model.temperature, model.refined, model.quality_report()
    _warm_up_join(config, name, value)


def _warm_up_join(config: Config, name: str, value: Any) -> None:
    """With enough ids for its index to grow."""
    with closing(Offline(Router(config))) as offline:
        offline.process([{"id": id, name: value} for id in range(1000)], range(1000))
        offline.process([{"id": 0, "label": "a"}], [0])


if __name__ == "__main__":
    warm_up()
