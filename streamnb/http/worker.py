"""A worker's metrics and probes. They only read the `Status`, so they cost the loop nothing."""

import time
from contextlib import AbstractContextManager

from aiohttp import web

from streamnb.config import Config
from streamnb.http.probes import add_probes
from streamnb.http.server import serving
from streamnb.http.worker_metrics import registry_of
from streamnb.service.status import Status
from streamnb.service.watchdog import patience

_MOST_CONNECTIONS = 64  # plenty for scrapers and probes, and it leaves the worker its descriptors


def monitored(listen: str, config: Config, status: Status) -> AbstractContextManager[int]:
    stalled = patience(config) / 2  # so that /livez fails before the watchdog acts
    application = web.Application()
    add_probes(
        application,
        registry_of(config, status),
        is_live=lambda: time.monotonic() - status.beat < stalled,
        is_ready=lambda: status.ready,
    )
    return serving(application, listen, "http", _MOST_CONNECTIONS)
