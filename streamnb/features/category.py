"""`category`: one value of many, or the values of several fields together."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pydantic

from streamnb.events import values as read
from streamnb.events.fields import Document, Field, values_of
from streamnb.events.json_types import Scalar
from streamnb.events.utf8 import pack
from streamnb.features.base import Alpha, BaseFeature, MaxValues, Spelled
from streamnb.model.arrays import Bools, Ints, bounds_of
from streamnb.model.columns import Tokens
from streamnb.model.families.multinomial import Multinomial
from streamnb.model.refine.token_cues import Shape
from streamnb.normal_form import normalised
from streamnb.options import FieldName


class CategoryFeature(BaseFeature):
    type: Literal["category"]
    fields: list[FieldName] | None = pydantic.Field(None, min_length=1)
    alpha: Alpha = 1.0
    smoothing: Literal["uniform", "pooled"] = "uniform"
    case_sensitive: bool = False
    max_values: MaxValues = 1_000_000

    MEANING: ClassVar[set[str]] = {"case_sensitive", "fields"}
    CELL = "code"

    @pydantic.model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.field and self.fields:
            raise ValueError("give either field or fields")
        return self

    def sources(self, name: str) -> list[str]:
        return self.fields or super().sources(name)

    def values(self, name: str, documents: list[Document]) -> list[Any]:
        if not self.fields:
            return super().values(name, documents)
        return list(map(list, zip(*(values_of(documents, f) for f in self.fields), strict=True)))

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        starts, text = pack(field.read_repeating(self._key))
        present = starts[1:] > starts[:-1]
        spans = np.concatenate([starts[:-1][present], starts[-1:]])
        return Tokens(bounds_of(present), spans, text, np.ones(len(spans) - 1)), present

    def _key(self, value: Any) -> bytes:
        return normalised(self._text(value), self.case_sensitive).encode()

    def _text(self, value: Any) -> str:
        """Of several values, a missing one is empty. They are missing together only if all are."""
        if not self.fields:
            return read.scalar(value) or ""
        parts = [read.scalar(part) or "" for part in value or ()]
        escaped = (part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
        return " | ".join(escaped) if any(parts) else ""

    def family(self) -> Multinomial:
        pooled = self.smoothing == "pooled"
        return Multinomial(Shape.VALUES, self.alpha, self.max_values, pooled=pooled)

    def json_type(self) -> Any:
        return Scalar | None

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, list(map(self._text, values))
