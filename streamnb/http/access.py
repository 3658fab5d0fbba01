"""Who may ask for predictions."""

import hmac
from ipaddress import ip_address

from streamnb.config import Config
from streamnb.config.secret import read_secret
from streamnb.errors import Fatal


def token_of(config: Config) -> str | None:
    """None only where nobody but this machine can connect."""
    api = config.api
    if api.token is None:
        if is_loopback(api.listen.rpartition(":")[0]):
            return None
        raise Fatal(
            f"api.listen is {api.listen}, which other machines can reach, and there is no "
            'api.token. Set one, such as token = { env = "API_TOKEN" }, or listen on 127.0.0.1.'
        )
    try:
        token = read_secret(api.token, config.folder)
    except ValueError as error:
        raise Fatal(f"api.token: {error}") from None
    if not token or not all("!" <= character <= "~" for character in token):
        raise Fatal("api.token: expected ASCII with no spaces, as `openssl rand -hex 32` prints")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bears(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    equal = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    return equal and scheme.lower() == "bearer"
