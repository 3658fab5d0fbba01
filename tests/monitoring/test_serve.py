import socket
import time

import pytest

from tests.monitoring.running import EVENTS, MARK, Served, get, scrape, until
from tests.support import streamnb, strict_json


@pytest.mark.kafka
def test_metrics_count_what_was_sent_and_nothing_quotes_an_event(tmp_path, kafka):
    service = Served(tmp_path, kafka)
    with service.running() as child:
        service.await_ready()
        service.send(EVENTS)
        until(lambda: scrape(service.port)["events_total/skipped"])  # the last record
        until(lambda: scrape(service.port).get("model_examples") == 10)
        values, text = scrape(service.port), get(service.port, "/metrics")[1]
        child.terminate()
        assert child.wait() == 0
    expected = {
        "ready": 1,
        "events_total/labelled": 10,
        "events_total/unlabelled": 3,
        "events_total/dead_letter": 2,
        "events_total/skipped": 1,
        "dead_letters_total/invalid_json": 1,
        "dead_letters_total/wrong_type": 1,
        "predictions_total": 3,
        "latency_seconds_count": 3,
        "scored_events_total": 13,
        "feature_missing_total/amount": 3,
        "feature_missing_total/body": 0,
        "model_examples": 10,
        "model_classes": 2,
        "table_entries/body": 3,
        "accuracy_ratio/recent": 0.8,  # the first example of each class is missed
        "baseline_accuracy_ratio/majority/recent": 0.5,
        "baseline_accuracy_ratio/previous_label/recent": 0,
    }
    assert {name: values[name] for name in expected} == expected
    assert any("invalid_json" in line["message"] for line in service.lines())
    assert MARK not in text + service.log.read_text()


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
def test_without_a_broker_it_is_live_but_not_ready_and_shows_no_secret(tmp_path, client):
    properties = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "tickets",
        "sasl.password": "open-sesame",
        "request.timeout.ms": 500,
    }
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{nobody.getsockname()[1]}"
        service = Served(tmp_path, address, client=client, properties=properties)
        with service.running():
            until(lambda: "Trying again" in service.log.read_text())
            failed = time.monotonic()
            until(lambda: time.monotonic() - scrape(service.port)["heartbeat_age_seconds"] > failed)
            assert get(service.port, "/livez")[0] == 200
            assert get(service.port, "/readyz")[0] == 503
            text = get(service.port, "/metrics")[1]
    assert service.lines()[0]["message"].endswith(f"127.0.0.1:{service.port}")
    assert "sesame" not in text + service.log.read_text()


def test_a_port_in_use_ends_the_service_with_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        config = Served(tmp_path, address).config
        result = streamnb("serve", "-c", config, env={"STREAMNB_HTTP__LISTEN": address})
    assert result.returncode == 1
    assert strict_json(result.stderr)["message"].startswith(f"Cannot listen on {address}")
