"""Events that are asked about at the same moment share one pass through the model.

A pass costs as much as dozens of events do. Nothing waits for company: a batch is what arrived
while the last one was scored.
"""

import asyncio

from streamnb.http.predictor import Predictor

_LARGEST_SHARED = 16 << 10  # bytes: a larger event outweighs its pass, and would swell the batch


class Batcher:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._waiting: dict[asyncio.Future[bytes | None], bytes] = {}

    async def answer(self, body: bytes) -> tuple[bytes, int]:
        """As `Predictor.answer`, which takes each request that the batch leaves unanswered."""
        is_small_event = body.startswith(b"{") and len(body) <= _LARGEST_SHARED
        if is_small_event and (prediction := await self._in_next_batch(body)):
            return prediction, 1
        return self._predictor.answer(body)

    def _in_next_batch(self, event: bytes) -> asyncio.Future[bytes | None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._score)
        prediction = loop.create_future()
        self._waiting[prediction] = event
        return prediction

    def _score(self) -> None:
        waiting, self._waiting = self._waiting, {}
        predictions = {}
        try:
            predictions = self._predictor.predict_usable(list(waiting.values()))
        finally:
            for row, future in enumerate(waiting):
                if not future.cancelled():  # as when its client has hung up
                    future.set_result(predictions.get(row))
