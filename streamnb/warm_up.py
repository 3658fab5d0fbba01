"""Compiling kernels ahead of need: those of a config at its start, or all of them into an image."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamnb.compiled.arrays import NONE
from streamnb.compiled.second_process import second_process
from streamnb.config import Config
from streamnb.events.decode import Decoder
from streamnb.model.batch import Batch, Request
from streamnb.model.model import Model
from streamnb.pipeline.engine import Engine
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
_MEMORY = 10_000  # bytes: so few that the decision has to drop examples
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
    with second_process(__spec__.name, msgspec.json.encode(needs).decode()):
        _decide_once(needs)  # half of the work; the other process starts on the features
        _run_stream(needs, pulse)
    _met.add(needs)


def _decide_once(needs: _Needs) -> None:
    scored, none = np.ones(1, np.bool_), np.zeros(1)
    batch = Batch({}, scored, labels=[], classes=np.array([NONE]), weights=none, times=none)
    Engine(_config_with(needs)).model.process(batch, Request(scored, top_k=1))


def _all_but_decide(needs: _Needs) -> None:
    """What the stream would reach only after it has waited for the decision's loop."""
    engine = Engine(_config_with(needs))
    events = Decoder(engine.config).decode([_event_for(needs)])
    outcome = engine.process(events.take(np.arange(0)))
    engine.teach(outcome.batch, outcome.judged.verdicts, [None])
    engine.model.quality_report()


def _event_for(needs: _Needs) -> dict[str, Any]:
    return {kind: _VALUES[kind] for kind in needs.types} | {"tenant": "a"}


def _run_stream(needs: _Needs, pulse: Callable[[], None] = lambda: None) -> None:
    event = _event_for(needs)
    examples = [event | {"label": n % 2} for n in range(_EXAMPLES)]
    batches = [examples, [event | {"tenant": tenant} for tenant in "ab"]]
    if needs.joins:
        batches.append([event | {"id": id} for id in range(_IDS)])
        batches += [[{"id": 0, "label": label, "tenant": "a"}] for label in range(2)]
    router = Router(_config_with(needs))
    with closing(Offline(router)) as offline:
        offline.observe = lambda done: parts_of(done.model, done.outcome)
        for batch in batches:
            pulse()
            offline.process(list(map(msgspec.json.encode, batch)), range(len(batch)))
    for model in map(router.models.to_read, router.models):
        reopened = Model(replace(model.spec, max_memory=_MEMORY), model.state())
        _ = reopened.temperature, reopened.refined, reopened.quality_report()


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
    if len(sys.argv) > 1:  # as the second process
        given = msgspec.json.decode(sys.argv[1], type=_Needs)
        _all_but_decide(given)
        _run_stream(given)
    else:
        warm_up()
