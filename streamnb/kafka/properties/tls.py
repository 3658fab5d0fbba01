"""Load the PEM files, naming the one that is at fault."""

import ssl
from collections.abc import Mapping
from pathlib import Path

from streamnb.kafka.properties.names import PATHS
from streamnb.kafka.properties.reading import fault


def tls_context(properties: Mapping[str, str]) -> ssl.SSLContext:
    for name in PATHS:
        if name in properties:
            _check_readable(name, Path(properties[name]))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = properties.get("ssl.endpoint.identification.algorithm") != "none"
    _trust(context, properties.get("ssl.ca.location"))
    if certificate := properties.get("ssl.certificate.location"):
        key = properties["ssl.key.location"]
        try:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, key, properties.get("ssl.key.password", ""))
        except (ssl.SSLError, ValueError):
            raise fault(
                "ssl.key.location",
                f"cannot use {key} with {certificate}. Both must be PEM, the key must be the "
                "certificate's, and an encrypted key needs the right ssl.key.password",
            ) from None
    return context


def _check_readable(name: str, path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise fault(name, f"cannot read {path}: {error.strerror}") from None


def _trust(context: ssl.SSLContext, authorities: str | None) -> None:
    if authorities is None:
        context.load_default_certs()
        return
    try:
        context.load_verify_locations(authorities)
    except ssl.SSLError:
        raise fault("ssl.ca.location", f"{authorities} holds no PEM certificate") from None
