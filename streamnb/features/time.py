"""`time`: the hour of the day and the day of the week, as two tokens."""

import math
import re
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pydantic

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bools, Ints, bounds_of
from streamnb.compiled.ragged import Ragged
from streamnb.errors import Reason
from streamnb.features.base import Alpha, BaseFeature, Spelled
from streamnb.fields import values as read
from streamnb.fields.field import Field, truths
from streamnb.model.bayes.families.multinomial import Multinomial
from streamnb.model.shape import Shape

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAYS = b"Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_HOURS = [b"%02d:00" % hour for hour in range(24)]


class TimeFeature(BaseFeature):
    type: Literal["time"]
    zone: str = "UTC"
    alpha: Alpha = 1.0

    MEANING: ClassVar[set[str]] = {"zone"}
    CELL = "time"

    @pydantic.field_validator("zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'expected a time zone such as "Europe/Paris", got {zone!r}') from None
        return zone

    def column(self, field: Field) -> tuple[Tokens, Bools]:
        rows = field.read(self._tokens)
        present = truths(rows)
        spans, text = Ragged.of([token for row in rows for token in row])
        return Tokens(bounds_of(2 * present), spans, text, np.ones(len(spans) - 1)), present

    def _tokens(self, value: Any) -> tuple[bytes, ...]:
        seconds = read.time(value)
        is_day = isinstance(value, str) and _DAY.fullmatch(value.strip())
        zone = "UTC" if is_day else self.zone  # a date alone is that day everywhere
        try:
            return () if math.isnan(seconds) else _hour_and_day(seconds // 60 * 60, zone)
        except (OverflowError, ValueError):
            raise read.wrong("a time in the years 1 to 9999", value, Reason.OUT_OF_RANGE) from None

    def family(self) -> Multinomial:
        return Multinomial(Shape.TIME, self.alpha, max_values=len(_HOURS) + len(_DAYS))

    def json_type(self) -> Any:
        return str | float | None

    def spell(self, column: Tokens, entries: Ints, values: list[Any]) -> Spelled:
        return None, column.spell(entries)


@lru_cache(maxsize=1024)
def _hour_and_day(seconds: float, zone: str) -> tuple[bytes, bytes]:
    moment = datetime.fromtimestamp(seconds, ZoneInfo(zone))
    return _HOURS[moment.hour], _DAYS[moment.weekday()]
