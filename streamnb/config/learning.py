"""The sections that say what is read from events, what is learned, and what is answered."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, field_validator, model_validator
from pydantic_settings import NoDecode

from streamnb.config.table import Table, comma_separated
from streamnb.fields.values import scalar
from streamnb.options import Duration, FieldName, seconds
from streamnb.text.normal_form import normalised

Label = str | bool | int | float
Share = Annotated[float, Field(ge=0, le=1)]
Precision = Annotated[float, Field(gt=0, le=0.999)]
Thresholds = dict[str, Annotated[float, Field(gt=0, le=1)]]

# A precision is measured on labelled traffic, and promises nothing for input unlike it.
_FAMILIARITY_FOR_A_PRECISION = 0.05


class EventsSection(Table, name="events"):
    id: FieldName = "id"
    label: FieldName | list[FieldName] = "label"
    tenant: FieldName | None = None
    weight: FieldName | None = None
    time: FieldName | None = None
    retract: FieldName | None = None
    envelope: Literal["debezium"] | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _distinct_fields(cls, label: object) -> object:
        names = label if isinstance(label, list) else [label]
        if not names or not all(isinstance(name, str) and name for name in names):
            raise ValueError('expected a field\'s name, or a list such as ["team", "priority"]')
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{twice[0]!r} is listed twice")
        return label

    @model_validator(mode="after")
    def _tenant_has_no_other_role(self) -> Self:
        if self.tenant in (*self.targets, self.id):
            raise ValueError(f"{self.tenant!r} is the tenant, so it cannot be the id or a label")
        return self

    @property
    def targets(self) -> list[str]:
        """The label fields."""
        return [self.label] if isinstance(self.label, str) else self.label

    @property
    def target(self) -> str:
        """The label field, where there is just one."""
        [target] = self.targets
        return target

    @property
    def lists_targets(self) -> bool:
        """Whether predictions hold their answers by label field."""
        return isinstance(self.label, list)

    @property
    def fields(self) -> list[str]:
        roles = self.id, *self.targets, self.tenant, self.weight, self.time, self.retract
        return list(filter(None, roles))

    @property
    def timed(self) -> bool:
        """Whether events bring times of their own."""
        return self.time is not None or self.envelope is not None


class ModelSection(Table, name="model"):
    max_classes: int = Field(1000, ge=1)
    max_tenants: int = Field(10_000, ge=1)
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


class LabelsSection(Table, name="labels"):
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


class OutputSection(Table, name="output"):
    predict_labelled: bool = False
    top_k: int = Field(10, ge=0)
    explain: int = Field(0, ge=0, le=1000)
    min_probability: Share | None = None
    target_precision: Precision | None = None
    thresholds: Thresholds = Field({})
    min_familiarity: Share | None = None
    include: Annotated[list[FieldName], NoDecode, BeforeValidator(comma_separated)] = Field([])
    headers: Annotated[list[FieldName], NoDecode, BeforeValidator(comma_separated)] = Field([])

    @property
    def least_familiarity(self) -> float:
        """`min_familiarity`, or its default."""
        if self.min_familiarity is not None:
            return self.min_familiarity
        return _FAMILIARITY_FOR_A_PRECISION if self.target_precision else 0.0


class TargetSection(Table):
    """For one label field. Each key that is given replaces that of its own section."""

    classes: list[Label] | None = Field(None, min_length=1)
    aliases: dict[str, Label] | None = None
    default: Label | None = None
    confirm: bool | None = None
    min_probability: Share | None = None
    target_precision: Precision | None = None
    thresholds: Thresholds | None = None
    min_familiarity: Share | None = None

    def over_model(self, model: ModelSection) -> ModelSection:
        return ModelSection(**dict(model) | self._given(ModelSection))

    def over_output(self, output: OutputSection) -> OutputSection:
        return OutputSection(**dict(output) | self._given(OutputSection))

    def over_labels(self, labels: LabelsSection) -> LabelsSection:
        """`default` and `confirm` are one choice, so either replaces both."""
        if given := self._given(LabelsSection):
            return LabelsSection(window=labels.window and f"{labels.window:f}s", **given)
        return labels

    def _given(self, section: type[Table]) -> dict[str, Any]:
        return self.model_dump(include=set(section.model_fields), exclude_none=True)
