"""A real service, and the means to watch it from outside."""

import http.client
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamnb.config import load_config
from streamnb.kafka.connect import connect
from tests.broker import free_port
from tests.support import encoded, strict_json, write_config

FEATURES = {"body": "text", "amount": "number"}
MARK = "zebra"
"""In every part of the events, so that a leak of any part can be seen."""
EVENTS = [
    *[
        {"body": f"{MARK} refund", "amount": 1, "label": f"{MARK}-billing"},
        {"body": f"{MARK} stolen", "amount": 1, "label": f"{MARK}-fraud"},
    ]
    * 5,
    *[{"id": MARK, "body": f"{MARK} refund"}] * 3,
    {"id": MARK, "amount": MARK},
    f"{{{MARK}".encode(),
    None,
]


def tool(name, advice):
    """The path of a program that the test cannot do without."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Needs `{name}`: {advice}")


def prometheus_tool(name):
    return tool(name, "apt install prometheus, or brew install prometheus")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=8)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def scrape(port):
    """Each value by its name less the prefix, and its label values: `events_total/skipped`."""
    samples = (
        s for f in text_string_to_metric_families(get(port, "/metrics")[1]) for s in f.samples
    )
    return {
        "/".join([s.name.removeprefix("streamnb_"), *s.labels.values()]): s.value for s in samples
    }


@contextmanager
def process(command, log):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            yield child
        finally:
            child.kill()


class Served:
    def __init__(self, folder, bootstrap, sections=None, **kafka):
        self.port, self.log = free_port(), folder / "serve.log"
        self.config = write_config(
            folder,
            FEATURES,
            name=f"monitored-{uuid.uuid4().hex[:8]}",
            kafka={"bootstrap_servers": bootstrap, "partitions": 1, **kafka},
            http={"listen": f"127.0.0.1:{self.port}"},
            **sections or {},
        )

    def running(self, command="serve"):
        log = self.log.with_stem(command)
        return process([sys.executable, "-m", "streamnb", command, "-c", self.config], log)

    def await_ready(self):
        until(lambda: get(self.port, "/readyz")[0] == 200)

    def send(self, events):
        config = load_config(self.config)
        with closing(connect(config)) as client:
            keys = [MARK.encode()] * len(events)
            client.append(config.kafka.input_topics[0], list(map(encoded, events)), keys, 0)

    def lines(self):
        return list(map(strict_json, self.log.read_text().splitlines()))
