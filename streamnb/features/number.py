"""`number`: a measurement or an amount."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pydantic

from streamnb.columns import Numbers
from streamnb.compiled.arrays import Bools, Floats, Ints
from streamnb.features.base import BaseFeature, Spelled
from streamnb.fields import json_types
from streamnb.fields import values as read
from streamnb.fields.field import Field
from streamnb.model.bayes.families.gaussian import Gaussian


class NumberFeature(BaseFeature):
    type: Literal["number"]
    shrinkage: float = pydantic.Field(1.0, ge=0, le=1e12)
    transform: Literal["none", "log"] = "none"
    outliers: Literal["skip", "keep"] = "skip"
    min: float | None = None
    max: float | None = None

    MEANING: ClassVar[set[str]] = {"transform"}
    CELL = "number"

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")
        return self

    def column(self, field: Field) -> tuple[Numbers, Bools]:
        largest = read.LARGEST_NUMBER
        low = -largest if self.min is None else max(self.min, -largest)
        high = largest if self.max is None else min(self.max, largest)
        numbers = field.numbers(low, high)
        if self.transform == "log":
            numbers = np.copysign(np.log1p(np.abs(numbers)), numbers)
        return Numbers(numbers), numbers == numbers

    def without_limits(self) -> Self:
        return self.model_copy(update={"min": None, "max": None})

    def in_own_units(self, numbers: Floats) -> Floats:
        """The reverse of the transform."""
        if self.transform == "log":
            numbers = np.copysign(np.expm1(np.abs(numbers)), numbers)
        return numbers

    def family(self) -> Gaussian:
        return Gaussian(self.shrinkage, skip_strays=self.outliers == "skip")

    def json_type(self) -> Any:
        return json_types.number(self.min, self.max)

    def spell(self, column: Numbers, entries: Ints, values: list[Any]) -> Spelled:
        return None, [read.number(value) if isinstance(value, str) else value for value in values]
