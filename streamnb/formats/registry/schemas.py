"""The schemas that a registry holds. No error repeats a secret, or what the server sent."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import UUID

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError

from streamnb.config import Config
from streamnb.config.secret import read_secret
from streamnb.errors import BadEvent, Fatal, Reason, Transient

_TIMEOUT = 5.0  # a worker that is told to stop must be gone in ten seconds
_LARGEST_ID = 2**31 - 1  # registries count in Java's int, and each fails its own way beyond it
_NO_SUCH_SCHEMA = {40401, 40402, 40403}  # subject, version, id
_NOT_GIVEN = {400, 403, 404, 422}  # the statuses that may be the fault of the id
_NO_SUCH_FORMAT = {*_NOT_GIVEN, 500, 501}  # Karapace answers 500, and Redpanda 501
_CONTEXT = re.compile(r":\.[^:]*:")  # how a subject outside the default context starts


class SchemaId(NamedTuple):
    """Each context of a registry has numbers of its own. The topic's subject tells which."""

    id: int | UUID
    topic: str


class SchemaFile(NamedTuple):
    """A schema's text, under the name by which others refer to it."""

    name: str
    text: str


class Schema(NamedTuple):
    type: str
    files: list[SchemaFile]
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
        # The client's own methods drop a schema's subject, and cache one format as another.
        self._get = self._client._rest_client.get
        # From Python 3.13 on, the default refuses private CAs that the Kafka clients accept.
        self._client._rest_client.verify.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            self._require_answer()
        except (Fatal, Transient):
            self.close()
            raise

    def find(self, key: SchemaId) -> Schema:
        """Raises `BadEvent` only on the word of a registry that is up."""
        if isinstance(key.id, int) and key.id > _LARGEST_ID:
            raise _lacking(key.id)
        with self._asking():
            try:
                return self._fetch(key, {})
            except SchemaRegistryError as error:
                if error.http_status_code not in _NOT_GIVEN:
                    raise
                if error.error_code in _NO_SUCH_SCHEMA:
                    raise _lacking(key.id) from None
            self._require_answer()  # a proxy may answer so for a registry that is down
            try:
                return self._fetch(key, {})
            except SchemaRegistryError as error:
                # Redpanda forbids an id that it lacks. A login that sees no subject lacks rights.
                forbidden = error.http_status_code == 403
                if error.http_status_code not in _NOT_GIVEN or (forbidden and self._is_blind()):
                    raise
                raise _lacking(key.id, forbidden) from None

    def serialized(self, key: SchemaId) -> Schema | None:
        """A Protobuf schema as descriptors in Base64, if this registry can give it so."""
        with self._asking():
            try:
                return self._fetch(key, {"format": "serialized"})
            except SchemaRegistryError as error:
                if error.http_status_code not in _NO_SUCH_FORMAT:
                    raise
        self._require_answer()
        return None

    def close(self) -> None:
        self._client.close()

    def _require_answer(self) -> None:
        with self._asking():
            self._get("schemas/types")

    def _is_blind(self) -> bool:
        return not self._get("subjects")

    def _fetch(self, key: SchemaId, query: dict[str, str]) -> Schema:
        answer = self._by_id(key, query)
        files = self._files("", answer, query, set())
        return Schema(answer.get("schemaType") or "AVRO", list(files))

    def _by_id(self, key: SchemaId, query: dict[str, str]) -> Any:
        if isinstance(key.id, UUID):
            return self._get(f"schemas/guids/{key.id}", query)
        try:
            return self._get(f"schemas/ids/{key.id}", query | {"subject": f"{key.topic}-value"})
        except SchemaRegistryError as error:
            if error.error_code not in _NO_SUCH_SCHEMA and error.http_status_code != 403:
                raise
        return self._get(f"schemas/ids/{key.id}", query)  # subjects may be named after records

    def _files(
        self, name: str, answer: Any, query: dict[str, str], seen: set[str]
    ) -> Iterator[SchemaFile]:
        for reference in answer.get("references") or []:
            if reference["name"] not in seen:
                seen.add(reference["name"])
                subject = _in_context_of(answer.get("subject") or "", reference["subject"])
                path = f"subjects/{quote(subject, safe='')}/versions/{reference['version']}"
                referred = self._get(path, query | {"deleted": "true"})
                yield from self._files(reference["name"], referred, query, seen)
        yield SchemaFile(name, answer["schema"])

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
        except (BadEvent, Fatal, Transient):
            raise
        except Exception as error:  # the client passes on those of its HTTP and JSON libraries
            raise Transient(f"{registry} gives no usable answer: {_cause(error)}.") from None


def _in_context_of(parent: str, subject: str) -> str:
    """A reference that names no context lies in that of the schema that makes it."""
    context = _CONTEXT.match(parent)
    return context[0] + subject if context and not _CONTEXT.match(subject) else subject


def _lacking(id: int | UUID, forbidden: bool = False) -> BadEvent:
    message = f"the registry lacks schema {id}, or one that it refers to"
    if forbidden:
        message += ", or registry.username may not read it (HTTP 403)"
    if id == 0:
        message += "; an id of eight bytes, as Apicurio's own serializers write, is not read"
    return BadEvent(Reason.UNKNOWN_SCHEMA, message)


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
