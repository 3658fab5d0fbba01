"""`binary`: a flag, or a list with a flag in each position."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from streamnb.events import values as read
from streamnb.events.fields import Field
from streamnb.events.json_types import Flag, Json
from streamnb.features.base import Alpha, BaseFeature, MaxValues, Spelled, ragged
from streamnb.model.arrays import Bools, Ints
from streamnb.model.columns import Flags
from streamnb.model.families.bernoulli import Bernoulli


class BinaryFeature(BaseFeature):
    type: Literal["binary"]
    alpha: Alpha = 1.0
    max_values: MaxValues = 10_000

    CELL = "code"

    def column(self, field: Field) -> tuple[Flags, Bools]:
        reader = partial(read.binary_cells, longest=self.max_values)
        bounds, cells, counts, present = ragged(field.read_repeating(reader))
        return Flags(bounds, np.array(cells, np.int64), counts), present

    def family(self) -> Bernoulli:
        return Bernoulli(self.alpha)

    def json_type(self) -> Any:
        return Flag | Annotated[list[Flag], pydantic.Field(max_length=self.max_values)] | Json

    def spell(self, column: Flags, entries: Ints, values: list[Any]) -> Spelled:
        positions, flags = np.divmod(column.cells[entries], 2)
        listed = [isinstance(read.unpacked(value), list) for value in values]
        suffixes = [f"[{at}]" * given for at, given in zip(positions.tolist(), listed, strict=True)]
        return suffixes, flags.astype(np.bool_).tolist()
