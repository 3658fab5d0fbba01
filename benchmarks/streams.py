"""The events that the benchmarks use."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from streamnb.config import Config
from streamnb.pipeline.engine import BATCH_ROWS
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from tests import datasets

_ACRONYMS = "sms", "clinc150", "magic", "krk"
TITLES = {name: name.upper() if name in _ACRONYMS else name.capitalize() for name in datasets.LOAD}
TEXTS = [name for name in TITLES if "text" in datasets.FEATURES[name]]
TABLES = [name for name in TITLES if name not in TEXTS]
NAMES = {name: TITLES[name] for name in ("sms", "banking77", "elec2")}
"""The sets that are timed."""


def offline_for(features: dict[str, Any], **sections: Any) -> Offline:
    return Offline(
        Router(Config.model_validate({"name": "bench", "features": features, **sections}))
    )


def public_events(name: str) -> list[dict[str, Any]]:
    return [{"id": id, **event} for id, event in enumerate(datasets.LOAD[name]())]


def public(name: str) -> list[bytes]:
    return list(map(msgspec.json.encode, public_events(name)))


def half_labelled_events(count: int, first: int = 0) -> Iterator[dict[str, Any]]:
    """SMS over and over. The odd rows never have a label, so their accuracy is a held-out one."""
    events = datasets.sms()
    for id in range(first, first + count):
        event = events[id % len(events)]
        yield {"id": id, "text": event["text"]} if id % 2 else {"id": id, **event}


def half_labelled(count: int, first: int = 0) -> Iterator[bytes]:
    return map(msgspec.json.encode, half_labelled_events(count, first))


def synthetic(count: int, vocabulary: int, classes: int = 2) -> Iterator[list[bytes]]:
    """Batches of labelled texts of 15 words, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    for start in range(0, count, BATCH_ROWS):
        size = min(BATCH_ROWS, count - start)
        words = (vocabulary ** random.random((size, 15))).astype(int)
        yield texts(words.tolist(), random.integers(classes, size=size).tolist())


def distinct(tokens: int, classes: int = 2) -> Iterator[list[bytes]]:
    """Batches of labelled texts of 20 words, none of which comes twice."""
    for start in range(0, tokens, 20_000):
        words = np.arange(start, min(start + 20_000, tokens)).reshape(-1, 20)
        yield texts(words.tolist(), (np.arange(len(words)) % classes).tolist())


def texts(words: list[list[int]], labels: list[int]) -> list[bytes]:
    return [
        msgspec.json.encode({"text": " ".join(f"w{word:07}" for word in row), "label": label})
        for row, label in zip(words, labels, strict=True)
    ]


def zipf(count: int, tenants: int) -> list[int]:
    """The tenant of rank n sends 1/n as much as the largest."""
    shares = 1 / np.arange(1, tenants + 1)
    return np.random.default_rng(0).choice(tenants, count, p=shares / shares.sum()).tolist()
