"""What becomes of one field, and why."""

from dataclasses import dataclass, field
from typing import Any, Literal

from streamnb.events.values import shown

Options = dict[str, Any]

_MANY_VALUES = 50
_DIRT = 0.02


@dataclass
class Choice:
    why: str
    options: Options | None = None
    """The feature, as the config spells it."""
    used: bool = True
    """A feature that is not used is written as a comment, to be taken back in at will."""
    rivals: dict[str, Options] = field(default_factory=dict)
    """Other sensible readings, by their description, for a trial to decide on."""
    role: Literal["id", "time"] | None = None
    """What a field that is no feature could be under [events]."""


def category(distinct: int) -> Options:
    """With many values, uniform smoothing would swamp the counts of a rare class."""
    return {"type": "category"} | ({"smoothing": "pooled"} if distinct > _MANY_VALUES else {})


def fits(good: int, refused: int) -> bool:
    """Whether so few values were refused that they are dirt, and not another type."""
    return good > 0 and (refused <= _DIRT * (good + refused) or (refused == 1 and good >= 9))


def dirt(refused: list[Any]) -> str:
    if not refused:
        return ""
    count = "1 row" if len(refused) == 1 else f"{len(refused):,} rows"
    return f"; {count} would be refused, for a value such as {shown(refused[0])}"
