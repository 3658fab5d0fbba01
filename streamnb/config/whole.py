"""All the sections together, and the rules that hold between them."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from streamnb.config.learning import (
    EventsSection,
    LabelsSection,
    ModelSection,
    OutputSection,
    TargetSection,
)
from streamnb.config.serving import (
    ApiSection,
    HttpSection,
    KafkaSection,
    RegistrySection,
    StateSection,
    TopicName,
)
from streamnb.config.shorthand import spell_out
from streamnb.config.table import Table, message_of
from streamnb.features import Feature
from streamnb.fields.values import scalar
from streamnb.options import FieldName


class Config(Table):
    name: TopicName
    features: dict[FieldName, Feature] = Field(min_length=1)
    events: EventsSection = Field(default_factory=EventsSection)
    model: ModelSection = Field(default_factory=ModelSection)
    labels: LabelsSection = Field(default_factory=LabelsSection)
    output: OutputSection = Field(default_factory=OutputSection)
    targets: dict[FieldName, TargetSection] = Field({})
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

    def prepare(self) -> None:
        """Load the embedding models now, and not at the first event. Raises `Fatal`."""
        for feature in self.features.values():
            feature.prepare()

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

    def for_target(self, target: str) -> "Config":
        """The config of a service that has this label field alone."""
        own = self.targets.get(target, TargetSection())
        sections = {
            "events": self.events.model_copy(update={"label": target}),
            "model": own.over_model(self.model),
            "labels": own.over_labels(self.labels),
            "output": own.over_output(self.output),
            "targets": {},
        }
        return self.model_copy(update=sections)

    def by_target(self) -> dict[str, "Config"]:
        return {target: self.for_target(target) for target in self.events.targets}

    @field_validator("features", mode="before")
    @classmethod
    def _spelled_out(cls, features: Any) -> Any:
        return spell_out(features) if isinstance(features, dict) else features

    @model_validator(mode="after")
    def _label_is_no_feature(self) -> Self:
        for target in self.events.targets:
            if target in self.feature_fields:
                raise ValueError(f"{target!r} is the label, so it cannot be a feature too")
        return self

    @model_validator(mode="after")
    def _each_target_is_sound(self) -> Self:
        if stray := [name for name in self.targets if name not in self.events.targets]:
            raise ValueError(f"targets.{stray[0]}: events.label does not name this field")
        if self.targets and not self.events.lists_targets:
            raise ValueError(f"targets: give events.label as a list, [{self.events.label!r}]")
        for target in self.events.targets:
            place = f"targets.{target}: " if self.events.lists_targets else ""
            try:
                self.for_target(target)._require_allowed_classes()
            except ValidationError as error:
                raise ValueError(place + message_of(error.errors()[0])) from None
            except ValueError as error:
                raise ValueError(place + str(error)) from None
        return self

    def _require_allowed_classes(self) -> None:
        named = [("labels.default is", scalar(self.labels.default))]
        named += [("output.thresholds has", scalar(name)) for name in self.output.thresholds]
        for key, text in named:
            if text and not self.model.allows(text):
                raise ValueError(f"{key} {text!r}, which model.classes lacks")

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
