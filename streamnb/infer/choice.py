"""What becomes of one field, and why."""

from dataclasses import dataclass, field
from typing import Any, Literal

Options = dict[str, Any]

CATEGORY: Options = {"type": "category"}
NUMBER: Options = {"type": "number"}
TEXT: Options = {"type": "text"}
TIME: Options = {"type": "time"}


@dataclass
class Choice:
    why: str
    options: Options | None = None
    """The feature, as the config spells it."""
    used: bool = True
    """A feature that is not used is written as a comment, to be taken back in at will."""
    rivals: dict[str, Options] = field(default_factory=dict)
    """Other sensible readings, by their description, for a trial to decide on."""
    winner: str | None = None
    """The description of the rival that has won."""
    role: Literal["id", "time"] | None = None
    """What the field could be under [events]."""

    @property
    def feature(self) -> Options | None:
        return self.options if self.used else None


def category(why: str, distinct: int) -> Choice:
    """With many values, the default smoothing may swamp the few counts that each has."""
    rivals = {"less smoothing": CATEGORY | {"alpha": 0.1}} if distinct >= 10 else {}
    return Choice(why, CATEGORY, rivals=rivals)
