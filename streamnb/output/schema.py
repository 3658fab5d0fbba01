"""Events and predictions as their writers and readers see them, and their JSON Schemas.

The engine does not pass through these models: `decode` and `encode` do that work, faster.
"""

from collections import defaultdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, WithJsonSchema, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, SkipJsonSchema
from pydantic_core import core_schema

from streamnb.config import Config
from streamnb.features import Feature
from streamnb.fields import json_types, values
from streamnb.fields.json_types import Scalar

Absent = SkipJsonSchema[None]
"""In JSON, such a field is left out, and never null."""


class JsonObject(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Line(JsonObject):
    """The line of a file on which the event starts."""

    line: int


class Place(JsonObject):
    """The Kafka record that held the event."""

    topic: str
    partition: int
    offset: int


class ModelState(JsonObject):
    """The model as it stood when it scored the event."""

    examples: int
    refined: bool
    """Whether the refinement made the decision, and not naive Bayes alone."""


class Term(JsonObject):
    """A word or value that separates the best class from the runner-up."""

    feature: str
    value: Scalar
    weight: float
    """In log odds. Above zero, it speaks for the best class."""


class Answer(JsonObject):
    """What one model makes of an event. Classes come most probable first."""

    prediction: str | None
    """Null before anything is learned, and where it abstains."""
    probability: Annotated[float, Field(ge=0, le=1)] | None
    """That of the class that is named, or withheld. Null until two classes are known."""
    log_scores: dict[str, float]
    """The natural log of prior times likelihood, for the output.top_k most probable classes."""
    probabilities: dict[str, Annotated[float, Field(ge=0, le=1)]]
    """The decision: the same classes' shares of a distribution over all classes."""
    familiarity: Annotated[float, Field(ge=0, le=1)] | None
    """The share of recent labelled examples that looked less familiar. Null for the first 20."""
    evidence: int
    """How many values and tokens were scored. At 0, the prior alone decides."""
    model: ModelState
    label: str | Absent = None
    """The event's own label, if it had one."""
    explanation: list[Term] | Absent = None
    """With output.explain: the heaviest terms first."""
    prior_weight: float | Absent = None
    """With output.explain: the prior's term, in log odds."""


class _Origin(JsonObject):
    id: Scalar | None
    """The event's id, as it was written."""
    tenant: Scalar | Absent = None
    """With events.tenant: the event's, as it was written."""
    source: Line | Place | Absent = None
    event: dict[str, Any] | Absent = None
    """With output.include: those fields of the event, each null if it is missing."""


class Prediction(Answer, _Origin):
    """What streamnb makes of one event. Classes come most probable first."""


class TargetedPrediction(_Origin):
    """What streamnb makes of one event, where events.label is a list."""

    targets: dict[str, Answer]
    """For each label field that the event is predicted for."""


def prediction_model(config: Config) -> type[Prediction] | type[TargetedPrediction]:
    return TargetedPrediction if config.events.lists_targets else Prediction


def _object(title: str, fields: dict[str, tuple[Any, str]], **options: Any) -> type[BaseModel]:
    """A dotted name is both a literal key and a path into nested objects, or lists of them."""
    nested: defaultdict[str, dict[str, tuple[Any, str]]] = defaultdict(dict)
    for name, field in fields.items():
        head, _, rest = name.partition(".")
        if head and rest:
            nested[head][rest] = field
    inner: dict[str, tuple[Any, str]] = {}
    for head, members in nested.items():
        model: Any = _object(f"{title}.{head}", members)
        inner[head] = model | list[model] | None, f"Holds {', '.join(members)}."
    definitions: dict[str, Any] = {
        f"field_{number}": (kind, Field(None, alias=name, description=description))
        for number, (name, (kind, description)) in enumerate((inner | fields).items())
    }
    return create_model(title, **options, **definitions)


def _read_by(features: list[Feature]) -> tuple[Any, str]:
    """The type and the description of a field, which must suit each of these features."""
    kinds = " and ".join(dict.fromkeys(feature.type for feature in features))
    kind = features[0].json_type()
    if len(features) > 1:
        each = [TypeAdapter(feature.json_type()).json_schema() for feature in features]
        kind = Annotated[Any, WithJsonSchema({"allOf": each})]
    return kind, f"A {kinds} feature."


def event_model(config: Config) -> type[BaseModel]:
    """The events that this config reads."""
    names = config.events
    label = json_types.bounded(values.LONGEST_LABEL), "With one, the event is learned."
    roles: dict[str | None, tuple[Any, str]] = {
        names.id: (json_types.bounded(values.LONGEST_ID), "Copied to the prediction."),
        names.tenant: (json_types.bounded(values.LONGEST_ID), "Whose model the event is for."),
        names.weight: (json_types.number(0, values.LARGEST_WEIGHT), "How much the example counts."),
        names.time: (str | float | None, f"ISO 8601, or {values.EPOCH}."),
        names.retract: (
            json_types.Flag,
            "If true, takes back the label of the event with this id.",
        ),
    }
    roles.update(dict.fromkeys(names.targets, label))
    readers = defaultdict(list)
    for name, feature in config.features.items():
        for field in feature.sources(name):
            readers[field].append(feature)
    features = {field: _read_by(each) for field, each in readers.items()}
    named = [*filter(None, roles), *features]
    included = {  # one that holds a named field is described by that
        field: (Any, "Copied to the prediction.")
        for field in config.output.include
        if not any(name.startswith(f"{field}.") for name in named)
    }
    enough = [*features, *([names.id] if config.labels.window else [])]
    keys = dict.fromkeys(key for name in enough for key in (name, name.partition(".")[0]))
    return _object(
        "Event",
        included | {name: role for name, role in roles.items() if name} | features,
        __doc__=f"An event for {config.name}. Other fields are ignored.",
        __config__=ConfigDict(json_schema_extra={"anyOf": [{"required": [key]} for key in keys]}),
    )


class _Plain(GenerateJsonSchema):
    """Without the titles and null defaults that only repeat what the models' code says."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    return {"$schema": _Plain.schema_dialect} | model.model_json_schema(schema_generator=_Plain)
