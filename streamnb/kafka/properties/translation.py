"""Spell the properties as each library wants them.

Where a login takes tokens, both functions fetch the first, so that a refusal reaches the caller
rather than a thread of the library. Call them once for each client.
"""

from collections.abc import Callable, Mapping
from typing import Any

from streamnb.config import Config
from streamnb.kafka.properties.aws import IamSigner
from streamnb.kafka.properties.names import MILLISECONDS
from streamnb.kafka.properties.oauth import TokenEndpoint
from streamnb.kafka.properties.reading import resolve
from streamnb.kafka.properties.tls import tls_context
from streamnb.kafka.properties.tokens import Issuer, TokenCache

_KAFKA_PYTHON = {
    "client.id": "client_id",
    "client.rack": "client_rack",
    "security.protocol": "security_protocol",
    "sasl.mechanism": "sasl_mechanism",
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
}
_ISSUERS: dict[str, Callable[[Mapping[str, str]], Issuer]] = {
    "OAUTHBEARER": TokenEndpoint,
    "AWS_MSK_IAM": IamSigner,
}
_FOR_ISSUERS = ("sasl.oauthbearer.", "sasl.aws.")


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
    if properties.get("sasl.mechanism", "").startswith("SCRAM"):
        options["sasl_plain_username"] = _scram_name(properties["sasl.username"])
    if tokens := _tokens(properties):
        options["sasl_mechanism"] = "OAUTHBEARER"
        options["sasl_oauth_token_provider"] = _token_provider(tokens)
    return options


def for_librdkafka(config: Config) -> dict[str, Any]:
    """A configuration for confluent-kafka. "oauth_cb", if present, holds the `TokenCache`."""
    properties = resolve(config)
    options: dict[str, Any] = {"bootstrap.servers": ",".join(config.kafka.bootstrap_servers)}
    options |= {k: v for k, v in properties.items() if not k.startswith(_FOR_ISSUERS)}
    if "SSL" in properties.get("security.protocol", ""):
        tls_context(properties)  # for its errors, which are clearer than OpenSSL's
    if tokens := _tokens(properties):
        options["sasl.mechanism"] = "OAUTHBEARER"
        options["oauth_cb"] = tokens
    return options


def _scram_name(user: str) -> str:
    """Escaped as RFC 5802 asks, which kafka-python leaves undone."""
    return user.replace("=", "=3D").replace(",", "=2C")


def _tokens(properties: Mapping[str, str]) -> TokenCache | None:
    issuer = _ISSUERS.get(properties.get("sasl.mechanism", ""))
    if issuer is None:
        return None
    tokens = TokenCache(issuer(properties))
    tokens.current()
    return tokens


def _token_provider(tokens: TokenCache) -> object:
    from kafka.net.sasl.oauth import AbstractTokenProvider

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        def token(self) -> str:
            return tokens.current()[0]

        def extensions(self) -> dict[str, str]:
            return tokens.extensions

    return Provider()
