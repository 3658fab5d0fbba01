"""Compiling kernels ahead of need: those of a config at its start, or all of them into an image."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import msgspec

from streamnb.config import Config
from streamnb.model.model import Model
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.state.lesson import parts_of

_VALUES: dict[str, Any] = {
    "text": "two wörds",
    "counts": ["two", "words"],
    "category": "one",
    "time": 0,
    "number": 1.0,
    "binary": True,
    "bits": "01",
    "vector": [1.0, 2.0],
}
_EXAMPLES = 130  # with a half-life of one, enough for a new epoch
_IDS = 1000  # enough for the join's index to grow
_TERMS = 20  # enough for every feature to be in the explanation


class _Needs(NamedTuple):
    """All about a config that decides which kernels it calls."""

    types: frozenset[str] = frozenset(_VALUES)
    ngrams: int = 2
    refine: bool = True
    forgets: bool = True
    explains: bool = True
    joins: bool = True
    has_tenants: bool = True

    @staticmethod
    def of(config: Config) -> "_Needs":
        features = config.features.values()
        return _Needs(
            types=frozenset(feature.type for feature in features),
            ngrams=max(getattr(feature, "ngrams", 1) for feature in features),
            refine=config.model.refine,
            forgets=config.model.half_life is not None,
            explains=config.output.explain > 0,
            joins=config.labels.window is not None,
            has_tenants=config.events.tenant is not None,
        )


_met = set[_Needs]()


def warm_up(config: Config | None = None, pulse: Callable[[], None] = lambda: None) -> None:
    """Afterwards no event waits for the compiler. Without a config, that holds for any."""
    needs = _Needs() if config is None else _Needs.of(config)
    if needs in _met or _Needs() in _met:
        return
    event = {kind: _VALUES[kind] for kind in needs.types}
    examples = [event | {"label": n % 2, "tenant": "a"} for n in range(_EXAMPLES)]
    batches = [examples, [event | {"tenant": tenant} for tenant in "ab"]]
    if needs.joins:
        batches.append([event | {"id": id, "tenant": "a"} for id in range(_IDS)])
        batches.append([{"id": 0, "label": 0, "tenant": "a"}])
    router = Router(_config_with(needs))
    with closing(Offline(router)) as offline:
        offline.observe = lambda done: parts_of(done.model, done.outcome)
        for batch in batches:
            pulse()
            offline.process(list(map(msgspec.json.encode, batch)), range(len(batch)))
    for model in map(router.models.to_read, router.models):
        reopened = Model(model.spec, model.state())
        _ = reopened.temperature, reopened.refined, reopened.quality_report()
    _met.add(needs)


def _config_with(needs: _Needs) -> Config:
    options: Mapping[str, dict[str, int]] = {  # so few values that some are evicted
        "text": {"ngrams": needs.ngrams, "max_values": 1},
        "counts": {"max_values": 1},
    }
    tables = {
        "features": {kind: {"type": kind} | options.get(kind, {}) for kind in sorted(needs.types)},
        "events": {"tenant": "tenant"} if needs.has_tenants else {},
        "model": {"refine": needs.refine} | ({"half_life": 1} if needs.forgets else {}),
        "labels": {"window": "1h"} if needs.joins else {},
        "output": {"explain": _TERMS} if needs.explains else {},
    }
    return Config.model_validate({"name": "warm-up"} | tables)


if __name__ == "__main__":
    warm_up()
