"""The schemas that a registry holds. No error repeats a secret, or what the server sent."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streamnb.config import Config
from streamnb.config.secret import read_secret
from streamnb.errors import BadEvent, Fatal, Reason, Transient

_TIMEOUT = 5.0
_NO_SUCH_SCHEMA = {40401, 40402, 40403}  # subject, version, id


class Source(NamedTuple):
    """A schema's text, under the name by which others refer to it."""

    name: str
    text: str


class Found(NamedTuple):
    type: str
    sources: list[Source]
    """Each after those that it refers to, so the schema itself is the last."""


class Schemas:
    def __init__(self, config: Config) -> None:
        self._url = config.registry.url
        try:
            self._client = SchemaRegistryClient(_settings(config))
        except OSError as error:
            raise Fatal(
                f"registry: cannot use ca, certificate or key: {error.strerror}. Each must be a "
                "PEM file, and an encrypted key needs key_password."
            ) from None
        # From Python 3.13 on, the default refuses private CAs that the Kafka clients accept.
        self._client._rest_client.verify.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            self._require_answer()
        except (Fatal, Transient):
            self.close()
            raise

    def find(self, id: int | UUID) -> Found:
        """Raises `BadEvent` only on the word of a registry that is up."""
        with self._asking():
            try:
                return self._fetch(id)
            except SchemaRegistryError as error:
                if error.http_status_code != 404:
                    raise
                doubtful = error.error_code not in _NO_SUCH_SCHEMA
            if doubtful:  # a proxy may answer so for a registry that is down
                self._require_answer()
                try:
                    return self._fetch(id)
                except SchemaRegistryError as error:
                    if error.http_status_code != 404:
                        raise
        message = f"the registry lacks schema {id}, or one that it refers to"
        if id == 0:
            message += "; an id of eight bytes, as Apicurio's own serializers write, is not read"
        raise BadEvent(Reason.UNKNOWN_SCHEMA, message)

    def close(self) -> None:
        self._client.close()

    def _require_answer(self) -> None:
        with self._asking():
            self._client.get_schema_types()

    def _fetch(self, id: int | UUID) -> Found:
        if isinstance(id, UUID):
            schema = self._client.get_schema_by_guid(str(id))
        else:
            schema = self._client.get_schema(id)
        return Found(schema.schema_type or "AVRO", list(self._sources("", schema, set())))

    def _sources(self, name: str, schema: Schema, seen: set[str]) -> Iterator[Source]:
        references: list[Any] = schema.references or []
        for each in references:
            if each.name not in seen:
                seen.add(each.name)
                version = self._client.get_version(each.subject, each.version, deleted=True)
                yield from self._sources(each.name, version.schema, seen)
        if schema.schema_str is None:
            raise ValueError("the answer holds no schema")
        yield Source(name, schema.schema_str)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        registry = f"The schema registry at {self._url}"
        try:
            yield
        except SchemaRegistryError as error:
            status = error.http_status_code
            if status in (401, 403):
                raise Fatal(
                    f"{registry} refuses the login, or the right to read schemas (HTTP {status}). "
                    "Check registry.username and registry.password."
                ) from None
            hint = " Does registry.url lead to its Confluent-compatible API?" * (status == 404)
            raise Transient(f"{registry} answers HTTP {status}.{hint}") from None
        except (Fatal, Transient):
            raise
        except Exception as error:  # the client passes on those of its HTTP and JSON libraries
            raise Transient(f"{registry} gives no usable answer: {_cause(error)}.") from None


def _cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", or else the kind of error."""
    inner: BaseException | None = error
    while inner is not None and not isinstance(inner, OSError):
        inner = inner.__cause__ or inner.__context__
    return (inner and inner.strerror) or type(error).__name__


def _settings(config: Config) -> dict[str, Any]:
    """The worker's loop does the retrying, so that it can be stopped meanwhile."""
    registry = config.registry
    settings: dict[str, Any] = {"url": registry.url, "timeout": _TIMEOUT, "max.retries": 0}
    if registry.username is not None:
        login = _secret(config, "username"), _secret(config, "password")
        settings["basic.auth.user.info"] = ":".join(login)
    files = {"ca": registry.ca, "certificate": registry.certificate, "key": registry.key}
    for name, path in files.items():
        if path is not None:
            settings[f"ssl.{name}.location"] = str(config.folder / path.expanduser())
    if registry.certificate is not None:  # given no password, OpenSSL would ask on the terminal
        settings["ssl.key.password"] = _secret(config, "key_password")
    return settings


def _secret(config: Config, key: str) -> str:
    try:
        return read_secret(getattr(config.registry, key) or "", config.folder)
    except ValueError as error:
        raise Fatal(f"registry.{key}: {error}") from None
