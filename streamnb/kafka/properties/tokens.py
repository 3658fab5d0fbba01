"""Tokens for SASL/OAUTHBEARER, whoever issues them."""

import time
from collections.abc import Mapping
from typing import Protocol

from streamnb.errors import Transient

NEW_PRINCIPAL = "Cannot change principals"
"""How a broker refuses a renewed token that names someone else, as those of EKS Pod Identity do.

The token is good for a new connection, so this is no reason to stop.
"""


class Issuer(Protocol):
    principal: str
    extensions: Mapping[str, str]

    def fetch(self) -> tuple[str, float]:
        """A new token, and how many seconds it lasts."""


class TokenCache:
    """One token at a time, shared by all of a client's connections."""

    def __init__(self, issuer: Issuer) -> None:
        self._issuer = issuer
        self.principal = issuer.principal
        self.extensions = dict(issuer.extensions)
        self._token = ""
        self._expiry = self._renewal = 0.0

    def current(self) -> tuple[str, float]:
        """A token and its expiry in epoch seconds. It is renewed halfway through its life."""
        now = time.time()
        if now >= self._renewal:
            try:
                self._token, lifetime = self._issuer.fetch()
                self._expiry = now + lifetime
                self._renewal = now + lifetime / 2
            except Transient:
                if now >= self._expiry:
                    raise
        return self._token, self._expiry
