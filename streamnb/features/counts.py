"""`counts`: a list of tokens, or an object of their counts."""

from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar, Literal, Self

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bools, Ints, bounds_of
from streamnb.errors import BadEvent, Reason
from streamnb.features.base import Alpha, BaseFeature, MaxTokens, MaxValues, Spelled
from streamnb.fields import json_types
from streamnb.fields import values as read
from streamnb.fields.field import Field, truths
from streamnb.fields.json_types import Json, Scalar
from streamnb.model.bayes.families.multinomial import Multinomial
from streamnb.model.shape import Shape
from streamnb.text.normal_form import normalised
from streamnb.text.utf8 import pack_many

_REMEMBERED = 1 << 16  # tokens of a batch, with their keys


class CountsFeature(BaseFeature):
    type: Literal["counts"]
    alpha: Alpha = 0.1
    case_sensitive: bool = False
    max_values: MaxValues = 1_000_000
    max_tokens: MaxTokens = 500

    MEANING: ClassVar[set[str]] = {"case_sensitive"}
    _refuses_measurements: bool = True

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        rows = field.read(_bag if self._refuses_measurements else read.token_counts)
        present = truths([row is not None for row in rows])
        bags = list(filter(None, rows))
        starts = bounds_of(np.array([len(row or ()) for row in rows], np.int64))
        counts = np.fromiter(chain.from_iterable(map(dict.values, bags)), np.float64, starts[-1])
        keys = map(lru_cache(_REMEMBERED)(self._key), chain.from_iterable(bags))
        ends, text = pack_many(keys)
        kept = (ends[1:] > ends[:-1]) & (counts > 0)
        if kept.all():
            return Tokens(starts, ends, text, counts), present
        each = Tokens(np.arange(len(ends)), ends, text, counts).take(np.flatnonzero(kept))
        return each._replace(bounds=bounds_of(kept)[starts]), present

    def without_limits(self) -> Self:
        lenient = self.model_copy()
        lenient._refuses_measurements = False
        return lenient

    def _key(self, token: str) -> bytes:
        return normalised(read.scalar(token) or "", self.case_sensitive).encode()

    def family(self) -> Multinomial:
        return Multinomial(Shape.BAG, self.alpha, self.max_values, self.max_tokens)

    def json_type(self) -> Any:
        count = json_types.number(0, read.LARGEST_WEIGHT)
        return list[Scalar | None] | dict[str, count] | Json | None  # type: ignore[valid-type]

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, column.spell(entries)


def _bag(value: Any) -> dict[str, float] | None:
    """Fractions hardly ever repeat, so as tokens they would fill the table and teach nothing."""
    items = read.unpacked(value)
    is_list = isinstance(items, list)
    if is_list and str not in map(type, items) and any(map(_is_fraction, read.flattened(items))):
        message = 'expected tokens, got a list of fractions; for an embedding use type = "vector"'
        raise BadEvent(Reason.WRONG_TYPE, message)
    return read.token_counts(items)


def _is_fraction(item: Any) -> bool:
    return isinstance(item, float) and item % 1 > 0
