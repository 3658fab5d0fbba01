"""What the sections of the file have in common."""

import re
from typing import Any

from pydantic_core import ErrorDetails

from streamnb.options import Section

_SECTIONS: dict[str, type[Section]] = {}


class Table(Section):
    """One whose misplaced keys are sent to the section that has them."""

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name is not None:
            _SECTIONS[name] = cls

    @classmethod
    def home_of(cls, key: str) -> str | None:
        return section_of(key)


def section_of(key: str) -> str | None:
    return next((name for name, kind in _SECTIONS.items() if key in kind.model_fields), None)


def comma_separated(value: object) -> object:
    if isinstance(value, str):
        return [item.strip(" \"'") for item in re.sub(r"^\s*\[(.*)\]\s*$", r"\1", value).split(",")]
    return value


def message_of(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ")
