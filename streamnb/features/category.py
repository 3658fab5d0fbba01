"""`category`: one value of many, or the values of several fields together."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pydantic

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bools, Bytes, Floats, Ints
from streamnb.compiled.jit import kernel
from streamnb.features.base import Alpha, BaseFeature, MaxValues, Spelled
from streamnb.fields import values as read
from streamnb.fields.field import Field, Table
from streamnb.fields.json_types import Scalar
from streamnb.model.bayes.families.multinomial import Multinomial
from streamnb.model.shape import Shape
from streamnb.options import FieldName
from streamnb.text.normal_form import normalised

_END = b"\xff"  # no UTF-8 has it
_END_BYTE = _END[0]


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

    def values(self, name: str, table: Table) -> list[Any]:
        if not self.fields:
            return super().values(name, table)
        return list(map(list, zip(*(table[f] for f in self.fields), strict=True)))

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        keys = field.read_repeating(self._key)
        joined = np.frombuffer(bytearray(_END).join([*keys, b""]), np.uint8)
        bounds, spans, text, counts, present = _one_each(joined, len(keys))
        return Tokens(bounds, spans, text, counts), present

    def _key(self, value: Any) -> bytes:
        if not self.fields:
            return normalised(read.scalar(value) or "", self.case_sensitive).encode()
        return _joined([normalised(part, self.case_sensitive) for part in _parts(value)]).encode()

    def _text(self, value: Any) -> str:
        return _joined(_parts(value)) if self.fields else read.scalar(value) or ""

    def family(self) -> Multinomial:
        pooled = self.smoothing == "pooled"
        return Multinomial(Shape.CATEGORY, self.alpha, self.max_values, pooled=pooled)

    def json_type(self) -> Any:
        return Scalar | None

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, list(map(self._text, values))


def _parts(values: list[Any] | None) -> list[str]:
    return [read.scalar(value) or "" for value in values or ()]


def _joined(parts: list[str]) -> str:
    """Of several values, a missing one is empty. They are missing together only if all are."""
    escaped = (part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    return " | ".join(escaped) if any(parts) else ""


@kernel
def _one_each(joined: Bytes, n: int) -> tuple[Ints, Ints, Bytes, Floats, Bools]:
    """The tokens of n keys that each have an end mark, and which keys are not empty."""
    bounds, spans = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    text, present = np.empty(len(joined) - n, np.uint8), np.empty(n, np.bool_)
    row = tokens = size = 0
    for byte in joined:
        if byte == _END_BYTE:
            present[row] = size > spans[tokens]
            tokens += present[row]
            row += 1
            bounds[row], spans[tokens] = tokens, size
        else:
            text[size] = byte
            size += 1
    return bounds, spans[: tokens + 1], text, np.ones(tokens), present
