"""The process: listen, get a model, and keep it current until asked to stop."""

import gc
import logging
import sys
import threading
from pathlib import Path

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.http.access import token_of
from streamnb.http.follower import Follower
from streamnb.http.predictor import Predictor
from streamnb.http.routes import answering
from streamnb.service.status import Status
from streamnb.state.find import find_snapshot
from streamnb.tenants.models import Models
from streamnb.warm_up import warm_up

log = logging.getLogger(__name__)

# Each kernel gives up the interpreter's lock. By default the follower could then keep it for 5 ms.
_SWITCH_INTERVAL = 0.0001


def run(config: Config, snapshot: Path | None, stop: threading.Event) -> None:
    config.prepare()
    token, predictor = token_of(config), Predictor(config)
    models = None if snapshot is None else _models_in(snapshot, config)
    status = Status()
    with answering(config.api.listen, token, predictor, status if models is None else None):
        warm_up(config)
        gc.freeze()  # or a full collection would scan all of numba in the middle of a request
        sys.setswitchinterval(_SWITCH_INTERVAL)
        if models is None:
            Follower(config, predictor, status, stop).run()
        else:
            predictor.use(config, models)
            log.info("Answering from a model of %s examples", f"{models.examples:,}")
            stop.wait()
    log.info("Stopped")


def _models_in(path: Path, config: Config) -> Models:
    path, snapshot = find_snapshot(path)
    if config.features.keys().isdisjoint(snapshot.settings.features):
        raise Fatal(f"{path} has none of this config's features. Is it another model's?")
    return snapshot.models_to_read(Settings.of(config))
