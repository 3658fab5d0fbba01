"""Key files and tokens, which are dealt with before any broker is."""

import time

import pytest

from streamnb.config import Config
from streamnb.errors import Fatal, Transient
from streamnb.kafka.properties import for_kafka_python, for_librdkafka
from streamnb.kafka.properties.oauth import TokenEndpoint
from streamnb.kafka.properties.tokens import TokenCache
from tests.broker import free_port
from tests.security.tokens import token_endpoint
from tests.security.traffic import failure

URL = "sasl.oauthbearer.token.endpoint.url"


def tokens_of(properties):
    return TokenCache(TokenEndpoint(properties))


@pytest.mark.parametrize("translate", [for_kafka_python, for_librdkafka])
@pytest.mark.parametrize(
    ("files", "password", "cause"),
    [
        ({"ca": "gone.pem"}, None, "gone.pem: No such file"),
        ({"ca": "ca.key"}, None, "holds no PEM certificate"),
        ({"certificate": "client.pem", "key": "stranger.key"}, None, "must be the certificate's"),
        ({"certificate": "client.pem", "key": "encrypted.key"}, None, "ssl.key.password"),
        ({"certificate": "client.pem", "key": "encrypted.key"}, "no-s3cret", "ssl.key.password"),
    ],
)
def test_unusable_file(certificates, translate, files, password, cause):
    properties = {f"ssl.{kind}.location": str(certificates / file) for kind, file in files.items()}
    properties["security.protocol"] = "SSL"
    if password:
        properties["ssl.key.password"] = password
    config = Config(name="t", features={"body": "text"}, kafka={"properties": properties})
    assert cause in failure(Fatal, lambda: translate(config))


def test_a_token_is_renewed_halfway_and_outlives_a_failed_renewal(endpoint, monkeypatch):
    tokens, start = tokens_of(endpoint.properties), time.time()

    def token_after(seconds):
        monkeypatch.setattr(time, "time", lambda: start + seconds)
        return tokens.current()[0]

    first = token_after(0)
    assert token_after(1700) == first
    second = token_after(1900)
    assert second != first
    endpoint.status = 503
    assert token_after(5400) == second
    assert "HTTP 503" in failure(Transient, lambda: token_after(5600))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sasl.oauthbearer.client.secret": "wrong-s3cret"}, "HTTP 401"),
        ({URL: "http://me:s3cret@127.0.0.1/token"}, "no user or password"),
        ({URL: "127.0.0.1/token"}, "expected an https or http URL"),
        ({"sasl.oauthbearer.extensions": "s3cret"}, "key=value pairs"),
    ],
)
def test_wrong_oauth_property(endpoint, change, cause):
    assert cause in failure(Fatal, lambda: tokens_of(endpoint.properties | change).current())


@pytest.mark.parametrize("body", [b"<html>s3cret", b"[]", b"{}", b'{"access_token": null}'])
def test_answer_without_a_token(endpoint, body):
    endpoint.body = body
    assert "no usable token" in failure(Fatal, tokens_of(endpoint.properties).current)


def test_the_token_endpoint_is_trusted_as_a_broker_is(certificates):
    trust = {"ssl.ca.location": str(certificates / "ca.pem")}
    with token_endpoint(certificates / "broker.pem") as endpoint:
        assert tokens_of(endpoint.properties | trust).current()[0]
        assert "untrusted" in failure(Fatal, tokens_of(endpoint.properties).current)
    unchecked = trust | {"ssl.endpoint.identification.algorithm": "none"}
    with token_endpoint(certificates / "elsewhere.pem") as endpoint:
        assert "untrusted" in failure(Fatal, tokens_of(endpoint.properties | unchecked).current)


def test_unreachable_token_endpoint(endpoint):
    address = f"127.0.0.1:{free_port()}"
    tokens = tokens_of(endpoint.properties | {URL: f"http://{address}/token"})
    assert f"{address} cannot be reached" in failure(Transient, tokens.current)
