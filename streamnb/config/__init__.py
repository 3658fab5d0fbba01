"""The configuration: one TOML file, overridden by the environment."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from streamnb.errors import Fatal
from streamnb.features import TYPES, Feature
from streamnb.fields.values import scalar
from streamnb.options import Duration, FieldName, Section, seconds
from streamnb.text.normal_form import normalised


def _comma_separated(value: object) -> object:
    if isinstance(value, str):
        return [item.strip(" \"'") for item in re.sub(r"^\s*\[(.*)\]\s*$", r"\1", value).split(",")]
    return value


_URL = r"\s*https?://[^\s/?#]+[^\s?#]*\s*"
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


Label = str | bool | int | float


class _Table(Section):
    """One whose misplaced keys are sent to the section that has them."""

    @classmethod
    def home_of(cls, key: str) -> str | None:
        return _section_of(key)


class EventsSection(_Table):
    id: FieldName = "id"
    label: FieldName = "label"
    weight: FieldName | None = None
    time: FieldName | None = None
    retract: FieldName | None = None
    envelope: Literal["debezium"] | None = None

    @property
    def fields(self) -> list[str]:
        return list(filter(None, (self.id, self.label, self.weight, self.time, self.retract)))

    @property
    def timed(self) -> bool:
        """Whether events bring times of their own."""
        return self.time is not None or self.envelope is not None


class ModelSection(_Table):
    max_classes: int = Field(1000, ge=1)
    classes: list[Label] | None = Field(None, min_length=1)
    aliases: dict[str, Label] = Field({})
    half_life: float | str | None = None
    refine: bool = True
    calibrate: bool = True
    case_sensitive: bool = False
    max_memory: ByteSize = Field(ByteSize(1 << 30), ge=1 << 20)

    @field_validator("half_life")
    @classmethod
    def _examples_or_duration(cls, half_life: float | str | None) -> float | str | None:
        if isinstance(half_life, str) and re.fullmatch(r"[\d.]+", half_life):
            half_life = float(half_life)
        if isinstance(half_life, str):
            seconds(half_life)
        elif half_life is not None and half_life < 1:
            raise ValueError("a half-life in examples is at least 1")
        return half_life

    @model_validator(mode="after")
    def _aliases_lead_to_classes(self) -> Self:
        for alias, target in self.final_aliases().items():
            if not self.allows(target):
                raise ValueError(f"aliases: {alias!r} stands for {target!r}, which classes lacks")
        return self

    def listed(self) -> list[str] | None:
        """The classes as labels spell them, an alias as the class that it stands for."""
        return list(map(self._resolved, filter(None, map(scalar, self.classes or ())))) or None

    def allows(self, text: str) -> bool:
        listed = self.listed()
        return not listed or self._key(self._resolved(text)) in map(self._key, listed)

    def final_aliases(self) -> dict[str, str]:
        """Each alias, with the class at the end of its chain."""
        return {scalar(alias) or "": self._resolved(alias) for alias in self.aliases}

    def _resolved(self, text: str) -> str:
        targets = {self._key(alias): scalar(target) for alias, target in self.aliases.items()}
        chain = [text]
        while self._key(chain[-1]) in targets:
            target = targets[self._key(chain[-1])]
            if not target:
                raise ValueError(f"aliases: {chain[-1]!r} stands for an empty label")
            if self._key(target) == self._key(chain[-1]):  # it only spells the class otherwise
                return target
            if self._key(target) in map(self._key, chain):
                raise ValueError(f"aliases: they go in a circle from {text!r}")
            chain.append(target)
        return chain[-1]

    def _key(self, text: str) -> str:
        return normalised(scalar(text) or "", self.case_sensitive)


class LabelsSection(_Table):
    window: Duration | None = None
    default: Label | None = None
    confirm: bool = False

    @model_validator(mode="after")
    def _one_rule_for_the_end_of_the_window(self) -> Self:
        if self.default is not None and self.confirm:
            raise ValueError("default and confirm each label an event that got none; choose one")
        if self.window is None and (self.default is not None or self.confirm):
            key = "confirm" if self.confirm else "default"
            raise ValueError(f"{key} applies when the window ends, so set window too")
        return self


class OutputSection(_Table):
    predict_labelled: bool = False
    top_k: int = Field(10, ge=0)
    explain: int = Field(0, ge=0, le=1000)
    min_probability: float | None = Field(None, ge=0, le=1)
    target_precision: float | None = Field(None, gt=0, le=0.999)
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field({})
    include: Annotated[list[FieldName], NoDecode, BeforeValidator(_comma_separated)] = Field([])
    headers: Annotated[list[FieldName], NoDecode, BeforeValidator(_comma_separated)] = Field([])


class KafkaSection(_Table):
    """Empty topic names are filled in from `Config.name`."""

    bootstrap_servers: Annotated[list[str], NoDecode, BeforeValidator(_comma_separated)] = Field(
        ["localhost:9092"]
    )
    input_topics: Annotated[list[TopicName], NoDecode, BeforeValidator(_comma_separated)] = Field(
        []
    )
    output_topic: TopicName = ""
    dead_letter_topic: TopicName = ""
    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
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


class RegistrySection(_Table):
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


class StateSection(_Table):
    dir: Path | None = None
    snapshot_every: Duration = 30.0
    checkpoint_every: ByteSize = Field(ByteSize(16 << 20), ge=1)


class HttpSection(_Table):
    listen: str | None = None

    @field_validator("listen", mode="before")
    @classmethod
    def _host_and_port(cls, listen: object) -> object:
        match = re.fullmatch(r".*:(\d{1,5})", str(listen or ":0"))
        if match is None or int(match[1]) > 65535:
            raise ValueError(f'expected a host and port such as "127.0.0.1:9464", got {listen!r}')
        return listen


class ApiSection(HttpSection):
    listen: str = Field("127.0.0.1:8080", min_length=1)
    token: Secret = None


class Config(_Table):
    name: TopicName
    features: dict[FieldName, Feature] = Field(min_length=1)
    events: EventsSection = Field(default_factory=EventsSection)
    model: ModelSection = Field(default_factory=ModelSection)
    labels: LabelsSection = Field(default_factory=LabelsSection)
    output: OutputSection = Field(default_factory=OutputSection)
    kafka: KafkaSection = Field(default_factory=KafkaSection)
    registry: RegistrySection = Field(default_factory=RegistrySection)
    state: StateSection = Field(default_factory=StateSection)
    http: HttpSection = Field(default_factory=HttpSection)
    api: ApiSection = Field(default_factory=ApiSection)
    _folder: Path = Path()

    @property
    def folder(self) -> Path:
        """Where relative paths start: the folder of the config file."""
        return self._folder

    @property
    def state_dir(self) -> Path:
        return self.folder / (self.state.dir or Path("state", self.name)).expanduser()

    @property
    def feature_fields(self) -> list[str]:
        """The fields of an event that its features are read from."""
        fields = (f for name, feature in self.features.items() for f in feature.sources(name))
        return list(dict.fromkeys(fields))

    @property
    def fields(self) -> list[str]:
        """All the fields of an event that are read."""
        return list(
            dict.fromkeys([*self.feature_fields, *self.events.fields, *self.output.include])
        )

    @field_validator("features", mode="before")
    @classmethod
    def _spelled_out(cls, features: Any) -> Any:
        return _spell_out(features) if isinstance(features, dict) else features

    @model_validator(mode="after")
    def _label_is_no_feature(self) -> Self:
        if self.events.label in self.feature_fields:
            raise ValueError(f"{self.events.label!r} is the label, so it cannot be a feature too")
        return self

    @model_validator(mode="after")
    def _names_only_allowed_classes(self) -> Self:
        named = [("labels.default is", scalar(self.labels.default))]
        named += [("output.thresholds has", scalar(name)) for name in self.output.thresholds]
        for key, text in named:
            if text and not self.model.allows(text):
                raise ValueError(f"{key} {text!r}, which model.classes lacks")
        return self

    @model_validator(mode="after")
    def _name_topics(self) -> Self:
        kafka = self.kafka
        kafka.input_topics = list(dict.fromkeys(kafka.input_topics)) or [f"{self.name}-events"]
        kafka.output_topic = kafka.output_topic or f"{self.name}-predictions"
        kafka.dead_letter_topic = kafka.dead_letter_topic or f"{self.name}-dead-letters"
        own = [
            f"{self.name}-{suffix}" for suffix in ("model", "checkpoints", "join", "replay-marks")
        ]
        topics = [*kafka.input_topics, kafka.output_topic, kafka.dead_letter_topic, *own]
        for topic in topics:
            if topics.count(topic) > 1:
                raise ValueError(f"topic {topic!r} has two roles; give each its own topic")
        return self


def _section_of(key: str) -> str | None:
    sections = {name: field.annotation for name, field in Config.model_fields.items()}
    return next(
        (n for n, kind in sections.items() if key in getattr(kind, "model_fields", ())), None
    )


def _is_feature(item: tuple[str, Any]) -> bool:
    key, value = item
    return isinstance(value, dict) or (
        value in TYPES and not difflib.get_close_matches(key, ["type"])
    )


def _spell_out(features: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Expand `body = "text"`, and undo the nesting that TOML makes of `user.country = ...`."""
    spelled: dict[str, Any] = {}
    for name, value in features.items():
        if isinstance(value, dict) and value and all(map(_is_feature, value.items())):
            spelled |= _spell_out(value, f"{prefix}{name}.")
        else:
            spelled[prefix + name] = {"type": value} if isinstance(value, str) else value
    return spelled


class _ConfigWithEnvironment(BaseSettings, Config):
    model_config = SettingsConfigDict(env_prefix="STREAMNB_", env_nested_delimiter="__")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_config(path: Path) -> Config:
    """Read a config file and apply the environment. Raises `Fatal`, naming each fault."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("features"), dict):  # first, so that the environment can add to one
            table["features"] = _spell_out(table["features"])
        config = _ConfigWithEnvironment(**table)
    except FileNotFoundError:
        raise Fatal(
            f"There is no config file at {path}. Name one with -c, or make one with "
            "`streamnb init SAMPLE --label FIELD`."
        ) from None
    except ValidationError as error:
        raise Fatal("\n".join(f"{path}: {_describe(e)}" for e in error.errors())) from None
    except RecursionError:
        raise Fatal(f"{path}: it is nested too deeply to be a config") from None
    except (OSError, ValueError) as error:
        raise Fatal(f"{path}: {error}") from None
    config._folder = path.parent
    return config


def _describe(error: ErrorDetails) -> str:
    place = list(map(str, error["loc"]))
    if place[:1] == ["features"]:
        del place[2:3]  # the type, which pydantic inserts after the feature's name
    message = error["msg"].removeprefix("Value error, ")
    if error["type"].startswith("union_tag"):
        message = f"type must be one of {', '.join(TYPES)}"
    elif place == ["features"] and error["type"] == "too_short":
        message = 'name at least one, such as body = { type = "text" }'
    elif place[:1] == ["features"] and error["type"] == "model_attributes_type":
        home = _section_of(place[-1])
        message = (
            f"it belongs under [{home}]" if home else 'expected a table like { type = "text" }'
        )
    return f"{'.'.join(place)}: {message}" if place else message
