"""`counts`: a list of tokens, or an object of their counts."""

from functools import cache
from typing import Any, ClassVar, Literal

from streamnb.events import json_types
from streamnb.events import values as read
from streamnb.events.fields import Field
from streamnb.events.json_types import Json, Scalar
from streamnb.events.utf8 import pack
from streamnb.features.base import Alpha, BaseFeature, MaxTokens, MaxValues, Spelled, ragged
from streamnb.model.arrays import Bools, Ints
from streamnb.model.columns import Tokens
from streamnb.model.families.multinomial import Multinomial
from streamnb.model.refine.token_cues import Shape
from streamnb.normal_form import normalised


class CountsFeature(BaseFeature):
    type: Literal["counts"]
    alpha: Alpha = 0.1
    case_sensitive: bool = False
    max_values: MaxValues = 1_000_000
    max_tokens: MaxTokens = 500

    MEANING: ClassVar[set[str]] = {"case_sensitive"}

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        bounds, tokens, counts, present = ragged(field.read(read.token_counts))
        key = cache(lambda token: normalised(token, self.case_sensitive).encode())
        spans, text = pack(list(map(key, tokens)))
        return Tokens(bounds, spans, text, counts), present

    def family(self) -> Multinomial:
        return Multinomial(Shape.BAG, self.alpha, self.max_values, self.max_tokens)

    def json_type(self) -> Any:
        count = json_types.number(0, read.LARGEST_WEIGHT)
        return list[Scalar | None] | dict[str, count] | Json | None  # type: ignore[valid-type]

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, column.spell(entries)
