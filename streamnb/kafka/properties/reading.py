"""Read and check the properties. No error repeats a value, since any may be a secret."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from streamnb.config import Config
from streamnb.config.secret import read_secret
from streamnb.errors import Fatal
from streamnb.kafka.properties import names

_LOGIN = ("sasl.username", "sasl.password")
_OAUTH = tuple(
    f"sasl.oauthbearer.{name}" for name in ("token.endpoint.url", "client.id", "client.secret")
)
_NEEDED = {"OAUTHBEARER": _OAUTH, "AWS_MSK_IAM": ("sasl.aws.region",)}


def resolve(config: Config) -> dict[str, str]:
    """The properties that were set, by their dotted names, with secrets read and paths whole."""
    # A name with underscores comes from the environment, so it goes last, and wins.
    entries = sorted(_flatten(config.kafka.properties), key=lambda entry: "_" in entry[0])
    given = {_dotted(name): value for name, value in entries}
    properties = {}
    for name, value in given.items():
        if name not in names.ACCEPTED and name not in names.FIXED:
            raise fault(name, names.why_not(name))
        text = _text(name, value, config.folder)
        if name in names.FIXED:
            _check_fixed(name, text)
        else:
            properties[name] = _checked(name, text, config.folder)
    _check_together(properties)
    return properties


def fault(name: str, message: str) -> Fatal:
    return Fatal(f"kafka.properties: {name!r}: {message}")


def _flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Undo the nesting that TOML makes of an unquoted dotted name."""
    for key, value in table.items():
        if isinstance(value, dict) and value and _dotted(prefix + key) not in names.ACCEPTED:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _dotted(name: str) -> str:
    name = name.strip().lower().replace("_", ".")
    return names.ALIASES.get(name, name)


def _text(name: str, value: object, folder: Path) -> str:
    try:
        return read_secret(value, folder)
    except ValueError as error:
        raise fault(name, str(error)) from None


def _check_fixed(name: str, text: str) -> None:
    values, otherwise = names.FIXED[name]
    if text.lower() not in values:
        raise fault(name, f"exactly-once needs {values[0]}: {otherwise}")


def _checked(name: str, text: str, folder: Path) -> str:
    if name == "ssl.endpoint.identification.algorithm":
        text = text or "none"  # as the Java client spells it
    if not text:
        raise fault(name, "is empty")
    if name in names.CHOICES:
        for choice in names.CHOICES[name]:
            if choice.lower() == text.strip().lower():
                return choice
        raise fault(name, f"expected one of {', '.join(names.CHOICES[name])}")
    if name in names.MILLISECONDS:
        if not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= 86_400_000):
            raise fault(name, "expected a whole number of milliseconds, up to a day")
        return str(int(text))
    if name in names.PATHS:
        if "-----BEGIN" in text:
            raise fault(name, "expected the path of a PEM file, not its content")
        return str(folder / Path(text).expanduser())
    return text


def _check_together(properties: Mapping[str, str]) -> None:
    """Refuse what a client would ignore, and so connect with less security than was meant."""
    protocol = properties.get("security.protocol", "PLAINTEXT")
    mechanism = properties.get("sasl.mechanism")
    for name in properties:
        if name.startswith("ssl.") and "SSL" not in protocol:
            raise fault(name, "needs security.protocol SSL or SASL_SSL")
        if name.startswith("sasl.") and "SASL" not in protocol:
            raise fault(name, "needs security.protocol SASL_SSL or SASL_PLAINTEXT")
    if "SASL" in protocol:
        _require(properties, protocol, "sasl.mechanism")
    if mechanism:
        _require(properties, mechanism, *_NEEDED.get(mechanism, _LOGIN))
    if mechanism == "AWS_MSK_IAM" and protocol != "SASL_SSL":
        raise fault("sasl.mechanism", "AWS_MSK_IAM needs security.protocol SASL_SSL")
    if "ssl.key.location" in properties:
        _require(properties, "ssl.key.location", "ssl.certificate.location")
    if "ssl.certificate.location" in properties:
        _require(properties, "ssl.certificate.location", "ssl.key.location")


def _require(properties: Mapping[str, str], user: str, *needed: str) -> None:
    for name in needed:
        if name not in properties:
            raise fault(name, f"is not set, and {user} needs it")
