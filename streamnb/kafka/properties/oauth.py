"""Access tokens by OAuth's client credentials grant (RFC 6749, section 4.4)."""

import base64
import json
import math
import ssl
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode, urlsplit

from streamnb.errors import Fatal, Transient
from streamnb.kafka.properties.reading import fault

_PREFIX = "sasl.oauthbearer."
_TIMEOUT = 4
_DEFAULT_LIFETIME = 300


class TokenEndpoint:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self.principal = properties[_PREFIX + "client.id"]
        self.extensions: Mapping[str, str] = _extensions(properties.get(_PREFIX + "extensions"))
        self._request = _request(properties)
        # As for a broker. Python's default context refuses many a private authority from 3.13 on.
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.load_default_certs()
        if authorities := properties.get("ssl.ca.location"):
            self._context.load_verify_locations(authorities)

    def fetch(self) -> tuple[str, float]:
        endpoint = f"The OAuth token endpoint at {self._request.host}"
        try:
            with urllib.request.urlopen(
                self._request, timeout=_TIMEOUT, context=self._context
            ) as response:
                answer = json.loads(response.read(1 << 20))
            token, lifetime = answer["access_token"], answer.get("expires_in", _DEFAULT_LIFETIME)
            if isinstance(token, str) and 0 < float(lifetime) < math.inf:
                return token, float(lifetime)
        except HTTPError as error:
            error.close()
            if error.code >= 500 or error.code in (408, 429):
                raise Transient(f"{endpoint} answered HTTP {error.code}.") from None
            raise Fatal(
                f"{endpoint} refused authentication with HTTP {error.code}. Check "
                f"{_PREFIX}client.id, .client.secret, .scope and .token.endpoint.url."
            ) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise Fatal(f"{endpoint} has an untrusted certificate: {cause}") from None
            raise Transient(f"{endpoint} cannot be reached: {cause!r}") from None
        except (ValueError, KeyError, TypeError):
            pass
        raise Fatal(f"{endpoint} sent no usable token. Check {_PREFIX}token.endpoint.url.")


def _request(properties: Mapping[str, str]) -> urllib.request.Request:
    url = properties[_PREFIX + "token.endpoint.url"]
    if not _is_web_address(url):
        raise fault(
            _PREFIX + "token.endpoint.url", "expected an https or http URL with no user or password"
        )
    form = {"grant_type": "client_credentials"}
    if scope := properties.get(_PREFIX + "scope"):
        form["scope"] = scope
    login = ":".join(quote_plus(properties[f"{_PREFIX}client.{part}"]) for part in ("id", "secret"))
    request = urllib.request.Request(url, urlencode(form).encode(), {"Accept": "application/json"})
    # A redirect must not carry the secret to another host.
    request.add_unredirected_header(
        "Authorization", "Basic " + base64.b64encode(login.encode()).decode()
    )
    return request


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
    return usable and parts.scheme in ("https", "http") and url.split() == [url]


def _extensions(text: str | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in text.split(",")] if text else []
    if not all(key.strip().isalpha() and value.strip() for key, _, value in pairs):
        raise fault(_PREFIX + "extensions", "expected key=value pairs, separated by commas")
    return {key.strip(): value.strip() for key, _, value in pairs}
