"""Each way to connect works on both clients, and each way to fail has its own message."""

from contextlib import closing

import pytest

from streamnb.config import Config, load_config
from streamnb.errors import Fatal, Transient
from streamnb.kafka.librdkafka.consumers import LibrdkafkaMember
from streamnb.kafka.librdkafka.settings import ClientSettings
from tests.broker import free_port
from tests.security.certificates import KEY_PASSWORD
from tests.security.secured import PASSWORD
from tests.security.traffic import failure, first_records, round_trip
from tests.support import write_config

pytestmark = pytest.mark.kafka
WRONG = "wrong-s3cret"


def identity(secured, certificate, key):
    return {
        "ssl.certificate.location": str(secured.certificates / certificate),
        "ssl.key.location": str(secured.certificates / key),
    }


@pytest.fixture
def refusal(open_client, library, name):
    """The error on connecting."""

    def attempt(section):
        if library == "kafka-python":
            return open_client(section).cluster_id()
        # A whole client would meet the fault in kafka-python first, which is its admin.
        config = Config(name=name, features={"body": "text"}, kafka=section)
        with closing(LibrdkafkaMember(ClientSettings(config), [name])) as member:
            return first_records(member)

    return lambda section, kind=Fatal: failure(kind, lambda: attempt(section))


def test_tls(secured, open_client, name):
    assert round_trip(open_client(secured.section("TLS")), name) == [b"hello"]


def test_mutual_tls_with_an_encrypted_key(secured, open_client, name):
    properties = identity(secured, "client.pem", "encrypted.key")
    section = secured.section("MTLS", properties | {"ssl.key.password": KEY_PASSWORD})
    assert round_trip(open_client(section), name) == [b"hello"]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_password(secured, open_client, name, mechanism):
    assert round_trip(open_client(secured.login(mechanism=mechanism)), name) == [b"hello"]


def test_a_scram_user_name_may_hold_what_the_protocol_escapes(secured, open_client, name):
    section = secured.user(("topic", name, "all"), prefix="cn=tickets,ou=2C")
    assert round_trip(open_client(section), name) == [b"hello"]


def test_a_password_from_the_environment_may_end_in_a_line_break(
    secured, open_client, monkeypatch, tmp_path
):
    monkeypatch.setenv("STREAMNB_KAFKA__PROPERTIES__SASL_PASSWORD", f"{PASSWORD}\n")
    path = write_config(tmp_path, {"body": "text"}, kafka=secured.login(password=WRONG))
    assert open_client(load_config(path).kafka.model_dump()).brokers() == 1
    monkeypatch.setenv("SECRET", f"{PASSWORD}\r\n")
    assert open_client(secured.login(password={"env": "SECRET"})).brokers() == 1


def test_oauth_takes_one_token_for_each_library(secured, open_client, library, name, endpoint):
    section = secured.section("SASL", endpoint.properties | {"sasl.oauthbearer.scope": "kafka"})
    assert round_trip(open_client(section), name) == [b"hello"]
    form = {"grant_type": ["client_credentials"], "scope": ["kafka"]}
    assert endpoint.forms == [form] * (2 if library == "librdkafka" else 1)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_wrong_password(secured, refusal, mechanism):
    message = refusal(secured.login(password=WRONG, mechanism=mechanism))
    assert "authentication" in message.lower()
    assert "certificate" not in message


def test_token_that_the_broker_refuses(secured, refusal, endpoint):
    endpoint.body = b'{"access_token": "not.a.token"}'
    assert "authentication" in refusal(secured.section("SASL", endpoint.properties)).lower()


def test_wrong_address(secured, refusal):
    address = f"127.0.0.1:{free_port()}"
    section = secured.login() | {"bootstrap_servers": address}
    section["properties"]["request.timeout.ms"] = 1000
    message = refusal(section, Transient)
    assert address in message
    assert "authentication" not in message.lower()
    assert "certificate" not in message


def test_untrusted_broker(secured, refusal):
    stranger = {"ssl.ca.location": str(secured.certificates / "stranger.pem")}
    message = refusal(secured.section("TLS", stranger))
    assert "certificate" in message
    assert "authentication" not in message.lower()


def test_host_name_is_checked_unless_that_is_turned_off(secured, refusal, open_client):
    assert "certificate" in refusal(secured.section("MISNAMED"))
    unchecked = secured.section("MISNAMED", {"ssl.endpoint.identification.algorithm": "none"})
    assert open_client(unchecked).brokers() == 1


def test_missing_client_certificate(secured, refusal):
    assert "certificate" in refusal(secured.section("MTLS")).lower()


def test_untrusted_client_certificate(secured, refusal):
    section = secured.section("MTLS", identity(secured, "stranger.pem", "stranger.key"))
    assert "certificate" in refusal(section).lower()
