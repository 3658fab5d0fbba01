"""The sections that say where the service connects, listens and keeps its state."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, field_validator, model_validator
from pydantic_settings import NoDecode

from streamnb.config.table import Table, comma_separated
from streamnb.options import Duration

_URL = r"\s*https?://[^\s/?#]+[^\s?#]*\s*"
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class KafkaSection(Table, name="kafka"):
    """Empty topic names are filled in from `Config.name`."""

    bootstrap_servers: Annotated[list[str], NoDecode, BeforeValidator(comma_separated)] = Field(
        ["localhost:9092"]
    )
    input_topics: Annotated[list[TopicName], NoDecode, BeforeValidator(comma_separated)] = Field([])
    output_topic: TopicName = ""
    dead_letter_topic: TopicName = ""
    client: Literal["auto", "kafka-python", "librdkafka"] = "auto"
    partitions: int = Field(6, ge=1)
    start: Literal["earliest", "latest"] = "earliest"
    properties: dict[str, Any] = Field({}, repr=False)


def _secret(value: object) -> object:
    parts = list(value.values()) if isinstance(value, dict) else [value]
    if value is not None and not all(isinstance(part, str) for part in parts):
        raise ValueError('expected text in quotes, { env = "NAME" } or { file = "PATH" }')
    return value


Secret = Annotated[
    str | dict[str, str] | None, NoDecode, BeforeValidator(_secret), Field(repr=False)
]


class RegistrySection(Table, name="registry"):
    url: str | None = None
    username: Secret = None
    password: Secret = None
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    key_password: Secret = None

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is not None and "@" in url:
            raise ValueError("messages show it, so give the login as username and password")
        if url is not None and not all(re.fullmatch(_URL, each) for each in url.split(",")):
            raise ValueError('expected a URL such as "https://registry.example.com"')
        return url

    @model_validator(mode="after")
    def _whole(self) -> Self:
        needs = dict.fromkeys(("ca", "certificate", "username"), "url")
        needs |= {"password": "username", "key": "certificate", "key_password": "certificate"}
        for key, needed in [*needs.items(), ("username", "password")]:
            if getattr(self, key) is not None and getattr(self, needed) is None:
                raise ValueError(f"{key} needs {needed}")
        if (self.ca or self.certificate) and "http://" in (self.url or ""):
            raise ValueError("ca and certificate need a url that starts with https://")
        return self


class StateSection(Table, name="state"):
    dir: Path | None = None
    snapshot_every: Duration = 30.0
    checkpoint_every: ByteSize = Field(ByteSize(16 << 20), ge=1)


class HttpSection(Table, name="http"):
    listen: str | None = None

    @field_validator("listen", mode="before")
    @classmethod
    def _host_and_port(cls, listen: object) -> object:
        match = re.fullmatch(r".*:(\d{1,5})", str(listen or ":0"))
        if match is None or int(match[1]) > 65535:
            raise ValueError(f'expected a host and port such as "127.0.0.1:9464", got {listen!r}')
        return listen


class ApiSection(HttpSection, name="api"):
    listen: str = Field("127.0.0.1:8080", min_length=1)
    token: Secret = None
