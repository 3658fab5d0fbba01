"""The configuration: one TOML file, overridden by the environment."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from streamnb.errors import Fatal

_TYPES = ("binary", "bits", "category", "counts", "number", "text")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds(duration: object) -> float:
    """The length of a duration such as "30s", "24h" or "7d"."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])", str(duration).strip())
    if match is None or float(match[1]) == 0:
        raise ValueError(f'expected a duration such as "30s", "24h" or "7d", got {duration!r}')
    return float(match[1]) * _SECONDS[match[2]]


def _comma_separated(value: object) -> object:
    if isinstance(value, str):
        return [item.strip(" \"'") for item in re.sub(r"^\s*\[(.*)\]\s*$", r"\1", value).split(",")]
    return value


Duration = Annotated[float, BeforeValidator(seconds)]
Alpha = Annotated[float, Field(ge=1e-12, le=1e12)]
FieldName = Annotated[str, Field(min_length=1)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class Section(BaseModel):
    """A table of the file. A key that it does not know is an error that names the nearest."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                if home := _section_of(key):
                    raise ValueError(f"unknown key {key!r}; it belongs under [{home}]")
                nearest = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; the nearest known one is {nearest[0]!r}")
        return table


class BinaryFeature(Section):
    type: Literal["binary"]
    alpha: Alpha = 1.0
    max_values: int = Field(10_000, ge=1)


class BitsFeature(Section):
    type: Literal["bits"]
    alpha: Alpha = 1.0


class CategoryFeature(Section):
    type: Literal["category"]
    alpha: Alpha = 1.0
    smoothing: Literal["uniform", "pooled"] = "uniform"
    case_sensitive: bool = False
    max_values: int = Field(1_000_000, ge=1)


class TextFeature(Section):
    type: Literal["text"]
    alpha: Alpha = 0.1
    ngrams: int = Field(1, ge=1, le=2)
    case_sensitive: bool = False
    max_values: int = Field(1_000_000, ge=1)


class CountsFeature(Section):
    type: Literal["counts"]
    alpha: Alpha = 0.1
    case_sensitive: bool = False
    max_values: int = Field(1_000_000, ge=1)


class NumberFeature(Section):
    type: Literal["number"]
    shrinkage: float = Field(1.0, ge=0, le=1e12)
    transform: Literal["none", "log"] = "none"
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")
        return self


TokenFeature = CategoryFeature | TextFeature | CountsFeature
Feature = Annotated[
    BinaryFeature | BitsFeature | TokenFeature | NumberFeature, Field(discriminator="type")
]


class EventsSection(Section):
    id: FieldName = "id"
    label: FieldName = "label"
    weight: FieldName | None = None
    time: FieldName | None = None
    retract: FieldName | None = None


class ModelSection(Section):
    max_classes: int = Field(1000, ge=1)
    classes: list[str | bool | int | float] | None = Field(None, min_length=1)
    half_life: float | str | None = None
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


class LabelsSection(Section):
    window: Duration | None = None
    default: str | bool | int | float | None = None

    @model_validator(mode="after")
    def _default_needs_window(self) -> Self:
        if self.default is not None and self.window is None:
            raise ValueError("default applies when the window ends, so set window too")
        return self


class OutputSection(Section):
    predict_labelled: bool = False
    top_k: int = Field(10, ge=0)
    explain: int = Field(0, ge=0, le=1000)
    min_probability: float | None = Field(None, ge=0, le=1)


class KafkaSection(Section):
    """Empty topic names are filled in from `Config.name`."""

    bootstrap_servers: Annotated[list[str], NoDecode, BeforeValidator(_comma_separated)] = [
        "localhost:9092"
    ]
    input_topics: Annotated[list[TopicName], NoDecode, BeforeValidator(_comma_separated)] = []
    output_topic: TopicName = ""
    dead_letter_topic: TopicName = ""
    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    partitions: int = Field(6, ge=1)
    properties: dict[str, Any] = Field({}, repr=False)


class StateSection(Section):
    dir: Path | None = None
    snapshot_every: Duration = 30.0
    checkpoint_every: ByteSize = Field(ByteSize(16 << 20), ge=1)


class HttpSection(Section):
    listen: str | None = None

    @field_validator("listen", mode="before")
    @classmethod
    def _host_and_port(cls, listen: object) -> object:
        match = re.fullmatch(r".*:(\d{1,5})", str(listen or ":0"))
        if match is None or int(match[1]) > 65535:
            raise ValueError(f'expected a host and port such as "127.0.0.1:9464", got {listen!r}')
        return listen


class Config(Section):
    name: TopicName
    features: dict[FieldName, Feature] = Field(min_length=1)
    events: EventsSection = Field(default_factory=EventsSection)
    model: ModelSection = Field(default_factory=ModelSection)
    labels: LabelsSection = Field(default_factory=LabelsSection)
    output: OutputSection = Field(default_factory=OutputSection)
    kafka: KafkaSection = Field(default_factory=KafkaSection)
    state: StateSection = Field(default_factory=StateSection)
    http: HttpSection = Field(default_factory=HttpSection)
    _folder: Path = Path()

    @property
    def folder(self) -> Path:
        """Where relative paths start: the folder of the config file."""
        return self._folder

    @property
    def state_dir(self) -> Path:
        return self.folder / (self.state.dir or Path("state", self.name)).expanduser()

    @field_validator("features", mode="before")
    @classmethod
    def _spelled_out(cls, features: Any) -> Any:
        return _spell_out(features) if isinstance(features, dict) else features

    @model_validator(mode="after")
    def _label_is_no_feature(self) -> Self:
        if self.events.label in self.features:
            raise ValueError(f"{self.events.label!r} is the label, so it cannot be a feature too")
        return self

    @model_validator(mode="after")
    def _name_topics(self) -> Self:
        kafka = self.kafka
        kafka.input_topics = list(dict.fromkeys(kafka.input_topics)) or [f"{self.name}-events"]
        kafka.output_topic = kafka.output_topic or f"{self.name}-predictions"
        kafka.dead_letter_topic = kafka.dead_letter_topic or f"{self.name}-dead-letters"
        own = [f"{self.name}-{suffix}" for suffix in ("model", "checkpoints", "join")]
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
        value in _TYPES and not difflib.get_close_matches(key, ["type"])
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
        message = f"type must be one of {', '.join(_TYPES)}"
    elif place == ["features"] and error["type"] == "too_short":
        message = 'name at least one, such as body = { type = "text" }'
    elif place[:1] == ["features"] and error["type"] == "model_attributes_type":
        home = _section_of(place[-1])
        message = (
            f"it belongs under [{home}]" if home else 'expected a table like { type = "text" }'
        )
    return f"{'.'.join(place)}: {message}" if place else message
