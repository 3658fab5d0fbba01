"""Spell the properties as each library wants them.

With OAUTHBEARER both functions fetch the first token, so that a refusal reaches the caller rather
than a thread of the library. Call them once for each client.
"""

from collections.abc import Mapping
from typing import Any

from streamnb.config import Config
from streamnb.kafka.properties.names import MILLISECONDS
from streamnb.kafka.properties.oauth import Tokens
from streamnb.kafka.properties.reading import resolve
from streamnb.kafka.properties.tls import tls_context

_KAFKA_PYTHON = {
    "client.id": "client_id",
    "client.rack": "client_rack",
    "security.protocol": "security_protocol",
    "sasl.mechanism": "sasl_mechanism",
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
}


def for_kafka_python(config: Config) -> dict[str, Any]:
    """Keyword arguments, of which each of kafka-python's classes takes some."""
    properties = resolve(config)
    options: dict[str, Any] = {"bootstrap_servers": list(config.kafka.bootstrap_servers)}
    for name, value in properties.items():
        if name in _KAFKA_PYTHON:
            options[_KAFKA_PYTHON[name]] = value
        elif name in MILLISECONDS:
            options[name.replace(".", "_")] = int(value)
        elif name == "compression.type":
            options["compression_type"] = None if value == "none" else value
    if "SSL" in properties.get("security.protocol", ""):
        options["ssl_context"] = context = tls_context(properties)
        options["ssl_check_hostname"] = context.check_hostname
    if tokens := _tokens(properties):
        options["sasl_oauth_token_provider"] = _token_provider(tokens)
    return options


def for_librdkafka(config: Config) -> dict[str, Any]:
    """A configuration for confluent-kafka. With OAUTHBEARER, "oauth_cb" holds the `Tokens`."""
    properties = resolve(config)
    options: dict[str, Any] = {"bootstrap.servers": ",".join(config.kafka.bootstrap_servers)}
    options |= {k: v for k, v in properties.items() if not k.startswith("sasl.oauthbearer.")}
    if "SSL" in properties.get("security.protocol", ""):
        tls_context(properties)  # for its errors, which are clearer than OpenSSL's
    if tokens := _tokens(properties):
        options["oauth_cb"] = tokens
    return options


def _tokens(properties: Mapping[str, str]) -> Tokens | None:
    if properties.get("sasl.mechanism") != "OAUTHBEARER":
        return None
    tokens = Tokens(properties)
    tokens.current()
    return tokens


def _token_provider(tokens: Tokens) -> object:
    from kafka.net.sasl.oauth import AbstractTokenProvider

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        def token(self) -> str:
            return tokens.current()[0]

        def extensions(self) -> dict[str, str]:
            return tokens.extensions

    return Provider()
