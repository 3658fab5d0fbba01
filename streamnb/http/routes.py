"""What each path of the API answers."""

import asyncio
import time
from contextlib import AbstractContextManager
from http import HTTPStatus

from aiohttp import web

from streamnb.errors import BadEvent, Reason
from streamnb.http import openapi
from streamnb.http.access import bears, is_loopback
from streamnb.http.api_metrics import Metrics
from streamnb.http.batcher import Batcher
from streamnb.http.predictor import BadItem, Predictor
from streamnb.http.probes import NOT_READY, add_probes
from streamnb.http.server import serving
from streamnb.service.status import Status

MOST_CONNECTIONS = 512  # half of the descriptors that a process usually may have
LARGEST_BODY = 1 << 20
LONGEST_UPLOAD = 10.0

_STATUS = {
    Reason.INVALID_JSON: HTTPStatus.BAD_REQUEST,
    Reason.INVALID_UTF8: HTTPStatus.BAD_REQUEST,
    Reason.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}


def answering(
    listen: str, token: str | None, predictor: Predictor, status: Status | None
) -> AbstractContextManager[int]:
    metrics = Metrics(predictor, status)
    application = Routes(predictor, metrics, token).application()
    return serving(application, listen, "api", MOST_CONNECTIONS, metrics.dropped.inc)


class Routes:
    def __init__(self, predictor: Predictor, metrics: Metrics, token: str | None) -> None:
        self._predictor, self._metrics, self._token = predictor, metrics, token
        self._batcher = Batcher(predictor)

    def application(self) -> web.Application:
        application = web.Application(client_max_size=LARGEST_BODY)
        application.router.add_post("/predict", self._predict)
        application.router.add_get("/openapi.json", self._describe)
        add_probes(
            application,
            self._metrics.registry,
            is_live=lambda: True,
            is_ready=lambda: self._predictor.ready,
        )
        return application

    async def _predict(self, request: web.Request) -> web.Response:
        response = self._refusal(request)
        if response is None:
            response = await self._answer(request)
        self._metrics.requests.labels(response.status).inc()
        return response

    async def _answer(self, request: web.Request) -> web.Response:
        began = time.perf_counter()
        if not self._predictor.ready:
            return _problem(HTTPStatus.SERVICE_UNAVAILABLE, NOT_READY)
        try:
            text, count = await self._batcher.answer(await _body(request))
        except TimeoutError:
            return _problem(HTTPStatus.REQUEST_TIMEOUT, f"the body took over {LONGEST_UPLOAD:g} s")
        except BadEvent as fault:
            self._metrics.bad_events.labels(fault.reason).inc()
            status = _STATUS.get(fault.reason, HTTPStatus.UNPROCESSABLE_ENTITY)
            index = fault.index if isinstance(fault, BadItem) else None
            return _problem(status, fault.message, fault.reason, index)
        self._metrics.predictions.inc(count)
        self._metrics.latency.observe(time.perf_counter() - began)
        return web.json_response(body=text)

    async def _describe(self, request: web.Request) -> web.Response:
        if (refusal := self._refusal(request)) is not None:
            return refusal
        return web.json_response(openapi.describe(self._predictor.config, self._token is not None))

    def _refusal(self, request: web.Request) -> web.Response | None:
        if self._token is None:
            # A web page can point its own name at 127.0.0.1, and would then read the answers.
            if is_loopback(request.host) or is_loopback(request.host.rpartition(":")[0]):
                return None
            return _problem(HTTPStatus.FORBIDDEN, "without api.token, the Host must be loopback")
        if bears(request.headers.get("Authorization", ""), self._token):
            return None
        refusal = _problem(HTTPStatus.UNAUTHORIZED, "send the header Authorization: Bearer TOKEN")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal


async def _body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(LONGEST_UPLOAD):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise BadEvent(Reason.TOO_LARGE, f"the body has over {LARGEST_BODY:,} bytes") from None
    except web.RequestPayloadError:
        raise BadEvent(Reason.INVALID_JSON, "the body is not encoded as its headers say") from None


def _problem(
    status: HTTPStatus, message: str, reason: Reason | None = None, index: int | None = None
) -> web.Response:
    problem = openapi.Problem(message=message, reason=reason, index=index)
    return web.json_response(text=problem.model_dump_json(exclude_none=True), status=status)
