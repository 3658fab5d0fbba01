"""`bits`: a vector of 0 and 1 of any length, in which position does not matter."""

from typing import Any, Literal

import numpy as np

from streamnb.columns import Flags
from streamnb.compiled.arrays import Bools, Ints, bounds_of
from streamnb.features.base import Alpha, BaseFeature, Spelled
from streamnb.fields import json_types
from streamnb.fields import values as read
from streamnb.fields.field import Field, truths
from streamnb.fields.json_types import Bit, Json
from streamnb.model.bayes.families.bernoulli import PooledBernoulli


class BitsFeature(BaseFeature):
    type: Literal["bits"]
    alpha: Alpha = 1.0
    outliers: Literal["skip", "keep"] = "skip"

    def column(self, field: Field) -> tuple[Flags, Bools]:
        rows = field.read(read.bit_counts)
        counts = np.array([row or (0, 0) for row in rows], np.float64).reshape(-1, 2)
        occurs = counts > 0
        bits = np.flatnonzero(occurs) % 2
        return Flags(bounds_of(occurs.sum(axis=1)), bits, counts[occurs]), truths(rows)

    def family(self) -> PooledBernoulli:
        return PooledBernoulli(self.alpha, scale_strays=self.outliers == "skip")

    def json_type(self) -> Any:
        return list[Bit] | json_types.text("[01]*") | Json | None

    def spell(self, column: Flags, entries: Ints, values: list[Any]) -> Spelled:
        return None, list(map(_as_text, values))


def _as_text(value: Any) -> str:
    bits = read.unpacked(value)
    return bits.strip() if isinstance(bits, str) else "".join(str(int(bit)) for bit in bits)
