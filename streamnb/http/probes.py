"""/metrics, /livez and /readyz, which a worker and the API both answer."""

from collections.abc import Callable
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

NOT_READY = "waiting for Kafka, or restoring the model"


def add_probes(
    application: web.Application,
    registry: CollectorRegistry,
    is_live: Callable[[], bool],
    is_ready: Callable[[], bool],
) -> None:
    application.router.add_get("/metrics", make_aiohttp_handler(registry))
    application.router.add_get("/livez", _probe(is_live, "the loop has stopped turning"))
    application.router.add_get("/readyz", _probe(is_ready, NOT_READY))


def _probe(passes: Callable[[], bool], otherwise: str) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        if passes():
            return web.Response(text="ok\n")
        return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text=f"{otherwise}\n")

    return answer
