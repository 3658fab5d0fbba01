"""`binary`: a flag, or a list with a flag in each position."""

import sys
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic

from streamnb.columns import Flags
from streamnb.compiled.arrays import Bools, Bytes, Floats, Ints
from streamnb.compiled.jit import kernel
from streamnb.compiled.ragged import Ragged
from streamnb.features.base import Alpha, BaseFeature, MaxValues, Spelled
from streamnb.fields import values as read
from streamnb.fields.field import Field
from streamnb.fields.json_types import Flag, Json
from streamnb.fields.values import NO_FLAG
from streamnb.model.bayes.families.bernoulli import Bernoulli


class BinaryFeature(BaseFeature):
    type: Literal["binary"]
    alpha: Alpha = 1.0
    max_values: MaxValues = 10_000

    CELL = "code"

    def column(self, field: Field) -> tuple[Flags, Bools]:
        rows = field.read_repeating(partial(read.binary_cells, longest=self.max_values))
        bounds, cells, counts, present = _cells(*Ragged.of([row or b"" for row in rows]))
        return Flags(bounds, cells, counts), present

    def without_limits(self) -> Self:
        return self.model_copy(update={"max_values": sys.maxsize})

    def family(self) -> Bernoulli:
        return Bernoulli(self.alpha)

    def json_type(self) -> Any:
        return Flag | Annotated[list[Flag], pydantic.Field(max_length=self.max_values)] | Json

    def spell(self, column: Flags, entries: Ints, values: list[Any]) -> Spelled:
        positions, flags = np.divmod(column.cells[entries], 2)
        listed = [isinstance(read.unpacked(value), list) for value in values]
        suffixes = [f"[{at}]" * given for at, given in zip(positions.tolist(), listed, strict=True)]
        return suffixes, flags.astype(np.bool_).tolist()


@kernel
def _cells(starts: Ints, flags: Bytes) -> tuple[Ints, Ints, Floats, Bools]:
    """The column of packed flags, and which rows have any."""
    bounds, cells = np.zeros(len(starts), np.int64), np.empty(len(flags), np.int64)
    present, size = np.empty(len(starts) - 1, np.bool_), 0
    for row in range(len(present)):
        for position in range(starts[row + 1] - starts[row]):
            flag = flags[starts[row] + position]
            cells[size] = 2 * position + flag
            size += flag != NO_FLAG
        bounds[row + 1], present[row] = size, size > bounds[row]
    return bounds, cells[:size], np.ones(size), present
