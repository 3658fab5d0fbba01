"""A request's body to its answer, by the model that is current."""

import json
import re
import threading
from contextlib import suppress

from streamnb.compiled.arrays import has_all
from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.pipeline.router import Router
from streamnb.tenants.models import Models

MOST_EVENTS = 1000

_LIST = re.compile(rb"(\xef\xbb\xbf)?\s*\[")


class BadItem(BadEvent):
    """One event of a list."""

    def __init__(self, fault: BadEvent, index: int) -> None:
        super().__init__(fault.reason, fault.message)
        self.index = index


class Predictor:
    """One thread asks it, and another may hand it a newer model."""

    def __init__(self, config: Config) -> None:
        self.config = config
        """The one under which events are read now."""
        self.examples = 0
        self._router: Router | None = None
        self._lock = threading.Lock()

    @property
    def ready(self) -> bool:
        return self._router is not None

    def use(self, config: Config, models: Models) -> None:
        """Once this returns, no request is reading the models that were in use before."""
        router, examples = Router(config, models, learn=False), models.examples
        with self._lock:
            self._router, self.config, self.examples = router, config, examples

    def answer(self, body: bytes) -> tuple[bytes, int]:
        """A prediction or a list of them in JSON, and their number. Raises `BadEvent`."""
        items = _items(body)
        with self._lock:
            assert self._router is not None
            predictions = _predict(self._router, [body] if items is None else items, items is None)
        text = b",".join(predictions)
        return text if items is None else b"[%b]" % text, len(predictions)

    def predict_usable(self, values: list[bytes]) -> dict[int, bytes]:
        """By row, for each of these events that has a prediction."""
        with self._lock:
            assert self._router is not None
            routed = self._router.process(self._router.read(values))
            predictions = self._router.encode(routed)
        return dict(zip(routed.answers.rows.tolist(), predictions, strict=True))


def _items(body: bytes) -> list[bytes] | None:
    """The events of a list. All else is for the decoder to read, or to name the fault of."""
    if body.startswith(b"\0"):
        raise BadEvent(Reason.INVALID_JSON, "the body has Schema Registry framing; send plain JSON")
    if _LIST.match(body):
        # Like the decoder, and unlike msgspec, this takes NaN and half of a surrogate pair.
        with suppress(ValueError, RecursionError):
            items = json.loads(body.decode("utf-8-sig"))
            if len(items) > MOST_EVENTS:
                message = f"the list has {len(items):,} events, and the limit is {MOST_EVENTS:,}"
                raise BadEvent(Reason.TOO_LARGE, message)
            return [json.dumps(item).encode() for item in items]
    return None


def _predict(router: Router, values: list[bytes], alone: bool) -> list[bytes]:
    events = router.admit(router.read(values))
    scored = events.usable & events.featured
    if not has_all(scored):
        row = int(scored.argmin())
        message = "there is nothing to predict in a late label, a retraction or a deleted row"
        fault = events.faults.get(row) or BadEvent(Reason.NO_FEATURES, message)
        raise fault if alone else BadItem(fault, row)
    return router.encode(router.process(events))
