import re
import socket
import struct
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from prometheus_client import generate_latest

from streamnb.errors import Fatal, Reason
from streamnb.http.worker import monitored
from streamnb.http.worker_metrics import METRICS, registry_of
from streamnb.service.status import OUTCOMES, Status, Tally
from tests.broker import free_port
from tests.monitoring.running import get, prometheus_tool, scrape
from tests.support import Stream, config_of

AWKWARD = 'say "hi"\\\n} 1 größe'
FEATURES = {"body": "text", AWKWARD: "number"}


def listening(address, status, **sections):
    return monitored(address, config_of(FEATURES, **sections), status)


@pytest.fixture
def status():
    return Status()


@pytest.fixture
def port(status):
    port = free_port()
    with listening(f"127.0.0.1:{port}", status):
        yield port


def test_counters_start_at_zero_for_every_label(port):
    expected = [
        *(f"events_total/{outcome}" for outcome in OUTCOMES),
        *(f"dead_letters_total/{reason}" for reason in Reason),
        *(f"feature_missing_total/{feature}" for feature in FEATURES),
        *(f"{n}_total" for n in ("predictions", "scored_events", "transactions", "recoveries")),
        "latency_seconds_bucket/+Inf",
    ]
    values = scrape(port)
    assert {name: values[name] for name in expected} == dict.fromkeys(expected, 0)


def test_quality_is_absent_until_there_is_some(port, status):
    status.describe(Stream(FEATURES).model)
    values = scrape(port)
    assert values["model_examples"] == 0
    assert not [name for name in values if "ratio" in name or "log_loss" in name]


def test_latency_buckets_are_cumulative(port, status):
    times = time.time() - np.array([15, 15, 100, 7200, np.nan])
    status.committed(Tally(Counter(unlabelled=5), timestamps=[times]))
    values = scrape(port)
    bounds = "10.0", "60.0", "300.0", "3600.0", "+Inf"
    assert [values[f"latency_seconds_bucket/{le}"] for le in bounds] == [0, 2, 3, 3, 4]
    assert values["latency_seconds_count"] == 4
    assert values["latency_seconds_sum"] == pytest.approx(7330, abs=5)


def test_lag_is_shown_only_while_the_partitions_are_held(port, status):
    status.lag, status.ready = {("events", 3): 7}, True
    assert scrape(port)["lag_records/3/events"] == 7
    status.ready = False
    assert "lag_records/3/events" not in scrape(port)


def test_snapshot_age_counts_from_the_start_until_one_is_written(port, status):
    status.started -= 5000
    assert scrape(port)["snapshot_age_seconds"] == pytest.approx(5000, abs=60)
    status.snapshot_time = time.time() - 1000
    assert scrape(port)["snapshot_age_seconds"] == pytest.approx(1000, abs=60)


def test_every_metric_passes_promtool(status):
    stream = Stream(FEATURES)
    stream.feed([{"body": label, "label": label} for label in "ab" * 10])
    status.describe(stream.model, target_precision=0.9)
    status.committed(Tally(answers=Counter([AWKWARD])))
    status.lag, status.pending, status.ready = {("events", 0): 0}, 0, True
    status.tenants = status.memory = 1
    config = config_of(FEATURES, output={"target_precision": 0.9})
    text = generate_latest(registry_of(config, status)).decode()
    assert [name for name in METRICS if f"\nstreamnb_{name}" not in text] == []
    command = [prometheus_tool("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=text, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


def test_the_docs_list_every_metric():
    page = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text()
    assert re.findall(r"^\| `streamnb_(\w+)`", page, re.MULTILINE) == list(METRICS)


def test_the_probes_are_independent(port, status):
    def codes():
        return get(port, "/livez")[0], get(port, "/readyz?verbose")[0]

    assert codes() == (200, 503)
    status.ready = True
    assert codes() == (200, 200)
    status.beat -= 60
    assert codes() == (503, 200)
    assert get(port, "/")[0] == 404


def test_longer_timeouts_allow_a_longer_silence(status):
    port, kafka = free_port(), {"properties": {"request.timeout.ms": 90_000}}
    status.beat -= 100
    with listening(f"127.0.0.1:{port}", status, kafka=kafka):
        assert get(port, "/livez")[0] == 200


def test_slow_and_broken_clients_hold_up_no_probe(port, capfd):
    with ExitStack() as stack:
        for request in [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\n", b"\x16\x03\x01\n"] * 5:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.sendall(request)
        assert get(port, "/livez") == (200, "ok\n")
    assert get(port, "/metrics")[0] == 200
    assert capfd.readouterr().err == ""


def is_closed(client):
    with suppress(ConnectionResetError):
        return client.recv(1) == b""
    return True


def test_idle_connections_give_way_to_new_ones(port):
    with ExitStack() as stack:
        address = "127.0.0.1", port
        clients = [stack.enter_context(socket.create_connection(address, 5)) for _ in range(100)]
        assert get(port, "/livez") == (200, "ok\n")
        assert all(map(is_closed, clients[:36]))
        clients[-1].sendall(b"GET /livez HTTP/1.0\r\n\r\n")
        assert clients[-1].recv(12) == b"HTTP/1.0 200"


def test_a_port_in_use_is_fatal(port):
    message = f"Cannot listen on 127.0.0.1:{port}: .*address already in use.*http.listen"
    with pytest.raises(Fatal, match=message), listening(f"127.0.0.1:{port}", Status()):
        pass


def test_the_port_is_free_again_at_once():
    port = free_port()
    for _ in range(2):
        with listening(f"127.0.0.1:{port}", Status()):
            assert get(port, "/livez")[0] == 200
