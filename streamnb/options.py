"""What the tables of the config file are built from."""

import difflib
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds(duration: object) -> float:
    """The length of a duration such as "30s", "24h" or "7d"."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])", str(duration).strip())
    if match is None or float(match[1]) == 0:
        raise ValueError(f'expected a duration such as "30s", "24h" or "7d", got {duration!r}')
    return float(match[1]) * _SECONDS[match[2]]


Duration = Annotated[float, BeforeValidator(seconds)]
FieldName = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    """A table of the file. A key that it does not know is an error that names the nearest."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @classmethod
    def home_of(cls, key: str) -> str | None:
        """The other section under which an unknown key belongs."""
        return None

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                if home := cls.home_of(key):
                    raise ValueError(f"unknown key {key!r}; it belongs under [{home}]")
                nearest = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; the nearest known one is {nearest[0]!r}")
        return table
